// A snapshot's summary, under Java's keys.
#pragma once

#include "metadata/data_file.h"
#include "metadata/table_metadata.h"

namespace bergy {

// The keys that are read again, by a later commit or by verify.
inline constexpr const char* kTotalRecordsKey = "total-records";
inline constexpr const char* kTotalDataFilesKey = "total-data-files";
inline constexpr const char* kTotalDeleteFilesKey = "total-delete-files";
inline constexpr const char* kTotalPositionDeletesKey = "total-position-deletes";
inline constexpr const char* kTotalEqualityDeletesKey = "total-equality-deletes";
inline constexpr const char* kAddedRecordsKey = "added-records";
inline constexpr const char* kAddedDataFilesKey = "added-data-files";
inline constexpr const char* kReplacePartitionsKey = "replace-partitions";
inline constexpr const char* kPublishedWapIdKey = "published-wap-id";
inline constexpr const char* kSourceSnapshotKey = "source-snapshot-id";

// By a summary's keys, which are all static.
using SummaryCounts = std::map<std::string_view, int64_t>;

// Adds up what an edit changes.
class ChangeCounter {
 public:
  void Count(const DataFile& file, bool is_added);

  bool adds_data() const;
  bool removes_rows() const;
  Result<Properties> Summary(const TableMetadata& table) const;

 private:
  struct OfPartition {
    int spec_id = 0;
    PartitionValues values;
    SummaryCounts counts;
  };

  SummaryCounts total_;
  std::map<std::string, OfPartition> by_partition_;
};

// `changes` with the operation, the engine, and whichever running totals the parent has too.
Result<Properties> WholeSummary(const std::string& operation, Properties changes, const Snapshot* parent);

// For counting the running totals afresh, from each live file.
void AddToTotals(const DataFile& file, SummaryCounts& totals);
// All of them, with 0 for those that no file counted toward.
Properties SummaryOfTotals(SummaryCounts totals);

// Whether it is among the keys that count files, or that later commits act on.
bool IsWritersSummaryKey(std::string_view key);

}  // namespace bergy
