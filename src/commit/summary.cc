#include "commit/summary.h"

#include <array>

#include "base/text.h"
#include "metadata/metadata_json.h"
#include "metadata/properties.h"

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

Properties ChangeCounter::Counts::AsAdded() const {
  return {{"added-data-files", std::to_string(files)},
          {"added-records", std::to_string(records)},
          {"added-files-size", std::to_string(bytes)}};
}

void ChangeCounter::Added(const DataFile& file) {
  for (Counts* counts :
       {&total_, &by_partition_[PartitionFolder(table_.spec(), partition_fields_, file.partition)]}) {
    *counts = {counts->files + 1, counts->records + file.record_count, counts->bytes + file.size};
  }
}

Result<Properties> ChangeCounter::Summary() const {
  Properties summary = total_.AsAdded();
  summary["changed-partition-count"] = std::to_string(by_partition_.size());
  if (partition_fields_.empty() ||
      std::ssize(by_partition_) > TRY(LongProperty(table_.properties, "write.summary.partition-limit"))) {
    return summary;
  }
  summary["partition-summaries-included"] = "true";
  for (const auto& [partition, counts] : by_partition_) {
    std::vector<std::string> pairs;
    for (const auto& [key, value] : counts.AsAdded()) pairs.push_back(std::format("{}={}", key, value));
    summary["partitions." + partition] = Join(pairs, ",");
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

}  // namespace bergy
