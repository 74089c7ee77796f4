#include "commit/summary.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "metadata/metadata_json.h"
#include "metadata/properties.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

// What a summary calls one number: in the files added, in those removed, and in the whole table.
struct CountKeys {
  std::string_view added;
  std::string_view removed;
  std::string_view total;  // Empty if none is kept.
};

constexpr CountKeys kSizeKeys{"added-files-size", "removed-files-size", "total-files-size"};
constexpr CountKeys kDataFileKeys{kAddedDataFilesKey, "deleted-data-files", kTotalDataFilesKey};
constexpr CountKeys kRecordKeys{kAddedRecordsKey, "deleted-records", kTotalRecordsKey};
constexpr CountKeys kDeleteFileKeys{"added-delete-files", "removed-delete-files", kTotalDeleteFilesKey};
constexpr CountKeys kEqualityFileKeys{"added-equality-delete-files", "removed-equality-delete-files"};
constexpr CountKeys kEqualityKeys{"added-equality-deletes", "removed-equality-deletes",
                                  kTotalEqualityDeletesKey};
constexpr CountKeys kVectorKeys{"added-dvs", "removed-dvs"};
constexpr CountKeys kPositionFileKeys{"added-position-delete-files", "removed-position-delete-files"};
constexpr CountKeys kPositionKeys{"added-position-deletes", "removed-position-deletes",
                                  kTotalPositionDeletesKey};

constexpr std::array kRunningTotals = {kSizeKeys,       kDataFileKeys, kRecordKeys,
                                       kDeleteFileKeys, kEqualityKeys, kPositionKeys};

// Calls `add(keys, number)` for each number that the file counts toward.
template <typename Add>
void ForEachCount(const DataFile& file, const Add& add) {
  add(kSizeKeys, ContentBytes(file));
  add(file.content == FileContent::kData ? kDataFileKeys : kDeleteFileKeys, 1);
  if (file.content == FileContent::kData) {
    add(kRecordKeys, file.record_count);
  } else if (file.content == FileContent::kEqualityDeletes) {
    add(kEqualityFileKeys, 1);
    add(kEqualityKeys, file.record_count);
  } else {
    add(IsDeletionVector(file) ? kVectorKeys : kPositionFileKeys, 1);
    add(kPositionKeys, file.record_count);
  }
}

}  // namespace

void ChangeCounter::Count(const DataFile& file, bool is_added) {
  OfPartition& partition =
      by_partition_.try_emplace(PartitionKey(file.spec_id, file.partition), file.spec_id, file.partition)
          .first->second;
  ForEachCount(file, [&](const CountKeys& keys, int64_t number) {
    for (SummaryCounts* counts : {&total_, &partition.counts})
      (*counts)[is_added ? keys.added : keys.removed] += number;
  });
}

bool ChangeCounter::adds_data() const { return total_.contains(kDataFileKeys.added); }

bool ChangeCounter::removes_rows() const {
  return total_.contains(kDataFileKeys.removed) || total_.contains(kDeleteFileKeys.added);
}

Result<Properties> ChangeCounter::Summary(const TableMetadata& table) const {
  Properties summary = {{"changed-partition-count", std::to_string(by_partition_.size())}};
  for (const auto& [key, number] : total_) summary[std::string(key)] = std::to_string(number);
  if (std::ssize(by_partition_) > TRY(LongProperty(table.properties, "write.summary.partition-limit")))
    return summary;
  for (const auto& [unused, partition] : by_partition_) {
    if (partition.values.empty()) continue;
    const PartitionSpec& spec = *table.FindSpec(partition.spec_id);
    std::vector<std::string> pairs;
    for (const auto& [key, number] : partition.counts) pairs.push_back(std::format("{}={}", key, number));
    summary["partitions." + PartitionFolder(spec, PartitionFields(table, spec), partition.values)] =
        Join(pairs, ",");
    summary["partition-summaries-included"] = "true";
  }
  return summary;
}

Result<Properties> WholeSummary(const std::string& operation, Properties changes, const Snapshot* parent) {
  const Properties before = parent != nullptr ? TRY(DetailsOf(*parent)).summary : Properties();
  for (const CountKeys& keys : kRunningTotals) {
    const std::optional<int64_t> previous = parent != nullptr ? SummaryCount(before, keys.total) : 0;
    if (!previous) continue;
    const int64_t total = *previous + SummaryCount(changes, keys.added).value_or(0) -
                          SummaryCount(changes, keys.removed).value_or(0);
    if (total >= 0) changes[std::string(keys.total)] = std::to_string(total);
  }
  changes["operation"] = operation;
  changes["engine-name"] = "bergy";
  changes["engine-version"] = Version();
  return changes;
}

bool IsWritersSummaryKey(std::string_view key) {
  constexpr std::array kStarts = {"added-",
                                  "deleted-",
                                  "removed-",
                                  "total-",
                                  "changed-partition-",
                                  "engine-",
                                  "partitions.",
                                  "partition-summaries-",
                                  "bergy.",
                                  "wap."};
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"operation", kReplacePartitionsKey, kPublishedWapIdKey, kSourceSnapshotKey});
  return std::ranges::contains(kKeys, key) ||
         std::ranges::any_of(kStarts, [&](const char* start) { return key.starts_with(start); });
}

void AddToTotals(const DataFile& file, SummaryCounts& totals) {
  ForEachCount(file, [&](const CountKeys& keys, int64_t number) {
    if (!keys.total.empty()) totals[keys.total] += number;
  });
}

Properties SummaryOfTotals(SummaryCounts totals) {
  Properties summary;
  for (const CountKeys& keys : kRunningTotals)
    summary.emplace(keys.total, std::to_string(totals[keys.total]));
  return summary;
}

}  // namespace bergy
