// A snapshot's summary, under Java's keys.
#pragma once

#include "metadata/data_file.h"
#include "metadata/table_metadata.h"

namespace bergy {

// Adds up what an edit changes.
class ChangeCounter {
 public:
  void Count(const DataFile& file, bool is_added);

  bool adds_data() const { return total_.contains("added-data-files"); }
  bool removes_rows() const {
    return total_.contains("deleted-data-files") || total_.contains("added-delete-files");
  }
  Result<Properties> Summary(const TableMetadata& table) const;

 private:
  using Counts = std::map<std::string_view, int64_t>;
  struct OfPartition {
    int spec_id = 0;
    PartitionValues values;
    Counts counts;
  };

  Counts total_;
  std::map<std::string, OfPartition> by_partition_;
};

// `changes` with the operation, the engine, and whichever running totals the parent has too.
Result<Properties> WholeSummary(const std::string& operation, Properties changes, const Snapshot* parent);

// Only the running totals, of a table that has just the files that were counted as added.
Result<Properties> TotalsOf(const ChangeCounter& files, const TableMetadata& table);

// Whether it is among the keys that count files, or that later commits act on.
bool IsWritersSummaryKey(std::string_view key);

}  // namespace bergy
