#include "commit/summary.h"

#include <array>

#include "base/text.h"
#include "metadata/metadata_json.h"
#include "metadata/properties.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

struct RunningTotal {
  const char* total;
  const char* added;
  const char* removed;
};

constexpr auto kRunningTotals = std::to_array<RunningTotal>({
    {"total-records", "added-records", "deleted-records"},
    {"total-files-size", "added-files-size", "removed-files-size"},
    {"total-data-files", "added-data-files", "deleted-data-files"},
    {"total-delete-files", "added-delete-files", "removed-delete-files"},
    {"total-position-deletes", "added-position-deletes", "removed-position-deletes"},
    {"total-equality-deletes", "added-equality-deletes", "removed-equality-deletes"},
});

std::optional<int64_t> CountIn(const Properties& summary, std::string_view key) {
  const auto found = summary.find(key);
  return found == summary.end() ? std::nullopt : ParseNumber<int64_t>(found->second);
}

}  // namespace

void ChangeCounter::Count(const DataFile& file, bool is_added) {
  OfPartition& partition =
      by_partition_.try_emplace(PartitionKey(file.spec_id, file.partition), file.spec_id, file.partition)
          .first->second;
  const auto add = [&](std::string_view added, std::string_view removed, int64_t number) {
    for (Counts* counts : {&total_, &partition.counts}) (*counts)[is_added ? added : removed] += number;
  };
  add("added-files-size", "removed-files-size", file.content_size.value_or(file.size));
  if (file.content == FileContent::kData) {
    add("added-data-files", "deleted-data-files", 1);
    add("added-records", "deleted-records", file.record_count);
    return;
  }
  add("added-delete-files", "removed-delete-files", 1);
  if (file.content == FileContent::kEqualityDeletes) {
    add("added-equality-delete-files", "removed-equality-delete-files", 1);
    add("added-equality-deletes", "removed-equality-deletes", file.record_count);
    return;
  }
  if (IsDeletionVector(file)) add("added-dvs", "removed-dvs", 1);
  if (!IsDeletionVector(file)) add("added-position-delete-files", "removed-position-delete-files", 1);
  add("added-position-deletes", "removed-position-deletes", file.record_count);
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
  for (const RunningTotal& keys : kRunningTotals) {
    const std::optional<int64_t> previous = parent != nullptr ? CountIn(before, keys.total) : 0;
    if (!previous) continue;
    const int64_t total =
        *previous + CountIn(changes, keys.added).value_or(0) - CountIn(changes, keys.removed).value_or(0);
    if (total >= 0) changes[keys.total] = std::to_string(total);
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
      {"operation", "replace-partitions", "published-wap-id", "source-snapshot-id"});
  return std::ranges::contains(kKeys, key) ||
         std::ranges::any_of(kStarts, [&](const char* start) { return key.starts_with(start); });
}

Result<Properties> TotalsOf(const ChangeCounter& files, const TableMetadata& table) {
  Properties totals = TRY(WholeSummary("", TRY(files.Summary(table)), nullptr));
  std::erase_if(totals, [](const auto& pair) { return !pair.first.starts_with("total-"); });
  return totals;
}

}  // namespace bergy
