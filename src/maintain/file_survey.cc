#include "maintain/file_survey.h"

#include <cstring>
#include <ranges>
#include "schema/sort_key.h"

namespace bergy {
namespace {

struct SurveyedPartition {
  PartitionValues values;
  int64_t bytes = 0;
  int64_t small_files = 0;
  int64_t small_bytes = 0;
  // Only the start of each bound is kept, so that a million files take little memory.
  std::vector<Uint128> lowers;
  std::vector<Uint128> uppers;
};

void SeeBounds(const ColumnRange& range, SurveyedPartition& partition, FileSurvey& survey) {
  constexpr size_t kMostBounds = 64;
  if (!range.lower || !range.upper) return;
  ++survey.files_with_bounds;
  auto& [least, greatest] =
      survey.extremes ? *survey.extremes : survey.extremes.emplace(*range.lower, *range.upper);
  if (Compare(*range.lower, least) < 0) least = *range.lower;
  if (Compare(*range.upper, greatest) > 0) greatest = *range.upper;
  for (const auto& [bound, starts] :
       {std::pair(&*range.lower, &partition.lowers), {&*range.upper, &partition.uppers}}) {
    std::string key;
    AppendSortKey(*bound, key);
    starts->push_back(PrefixOfKey(key));
    if (survey.some_bounds.size() < kMostBounds) survey.some_bounds.insert(key);
  }
}

// Files that only touch, as neighbours in a sorted table do, do not count.
int64_t CountOverlaps(SurveyedPartition& partition) {
  std::vector<Uint128> lowers;
  std::vector<Uint128> uppers;
  for (const auto& [lower, upper] : std::views::zip(partition.lowers, partition.uppers)) {
    if (lower >= upper) continue;
    lowers.push_back(lower);
    uppers.push_back(upper);
  }
  std::ranges::sort(lowers);
  std::ranges::sort(uppers);
  int64_t overlaps = 0;
  for (const Uint128 point : partition.lowers)
    overlaps += std::max<int64_t>((std::ranges::upper_bound(lowers, point) - lowers.begin()) -
                                      (std::ranges::upper_bound(uppers, point) - uppers.begin()),
                                  1);
  return overlaps;
}

size_t BusiestField(const std::map<std::string, SurveyedPartition>& partitions, size_t fields) {
  std::vector<size_t> counts;
  for (size_t i = 0; i < fields; ++i) {
    std::set<std::string> values;
    for (const auto& [key, partition] : partitions) {
      if (!key.empty()) values.insert(PartitionKey(0, {partition.values[i]}));
    }
    counts.push_back(values.size());
  }
  return std::ranges::max_element(counts) - counts.begin();
}

}  // namespace

Result<FileSurvey> SurveyFiles(const ScanSpec& spec, const RewriteRules& rules) {
  const std::vector<SortField>& order = spec.table->sort_order().fields;
  const bool has_sort_column = !order.empty() && order[0].transform.kind != Transform::Kind::kBucket;
  const std::optional<FieldPath> sort_column =
      has_sort_column ? FindField(spec.table->schema().fields, order[0].source_id) : std::nullopt;
  FileSurvey survey;
  // All of older specs are under the empty key, as compaction has them.
  std::map<std::string, SurveyedPartition> partitions;
  TRY(VisitLiveFiles(spec, /*of_deletes=*/false, [&](const EntryView& view) {
    const DataFile& file = view.entry.file;
    const bool is_current = file.spec_id == rules.spec_id;
    SurveyedPartition& partition = partitions[is_current ? PartitionKey(file.spec_id, file.partition) : ""];
    ++survey.files;
    if (is_current && partition.values.empty()) partition.values = file.partition;
    survey.rows += file.record_count;
    // An empty array is one byte.
    if (view.lower.bytes.size() <= 1 && view.nulls.bytes.size() <= 1) ++survey.files_without_metrics;
    partition.bytes += file.size;
    if (rules.HasWrongSize(file.size)) {
      ++partition.small_files;
      partition.small_bytes += file.size;
    }
    if (sort_column && is_current)
      SeeBounds(view.Range(sort_column->field->id, sort_column->field->type), partition, survey);
    return Status();
  }));
  std::vector<int64_t> sizes;
  int64_t overlaps = 0;
  for (auto& [key, partition] : partitions) {
    if (!key.empty()) sizes.push_back(partition.bytes);
    overlaps += CountOverlaps(partition);
    if (!rules.IsWorthwhile(partition.small_files, partition.small_bytes)) continue;
    survey.small_files += partition.small_files;
    survey.small_bytes += partition.small_bytes;
  }
  std::ranges::sort(sizes);
  survey.partitions = std::ssize(sizes);
  survey.busiest_field = BusiestField(partitions, spec.table->FindSpec(rules.spec_id)->fields.size());
  survey.median_partition_bytes = sizes.empty() ? 0 : sizes[sizes.size() / 2];
  survey.overlap =
      static_cast<double>(overlaps) / static_cast<double>(std::max<int64_t>(survey.files_with_bounds, 1));
  return survey;
}

}  // namespace bergy
