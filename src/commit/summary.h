// A snapshot's summary, under Java's keys.
#pragma once

#include "metadata/data_file.h"
#include "metadata/table_metadata.h"

namespace bergy {

// Adds up what an edit changes.
class ChangeCounter {
 public:
  // The table must outlive the counter.
  explicit ChangeCounter(const TableMetadata& table)
      : table_(table), partition_fields_(PartitionFields(table, table.spec())) {}

  // A data file of the table's current spec.
  void Added(const DataFile& file);
  Result<Properties> Summary() const;

 private:
  struct Counts {
    int64_t files = 0;
    int64_t records = 0;
    int64_t bytes = 0;

    Properties AsAdded() const;
  };

  const TableMetadata& table_;
  std::vector<Field> partition_fields_;
  Counts total_;
  std::map<std::string, Counts> by_partition_;
};

// `changes` with the operation, the engine, and whichever running totals the parent has too.
Result<Properties> WholeSummary(const std::string& operation, Properties changes, const Snapshot* parent);

}  // namespace bergy
