#include "manifest/entry_view.h"

#include <algorithm>

#include "manifest/avro_file.h"

namespace bergy {
namespace {

template <typename Metric, typename Member>
bool CollectMetrics(const EncodedArray& map, Member member, const std::optional<std::vector<int>>& wanted,
                    std::vector<ColumnMetrics>& metrics) {
  size_t left = wanted ? wanted->size() : SIZE_MAX;
  if (left == 0) return true;
  return VisitMetrics<Metric>(map, [&](int id, Metric value) {
    if (wanted && !std::ranges::contains(*wanted, id)) return false;
    auto column = std::ranges::lower_bound(metrics, id, {}, &ColumnMetrics::field_id);
    if (column == metrics.end() || column->field_id != id) column = metrics.insert(column, {id});
    (*column).*member = value;
    return --left == 0;
  });
}

std::optional<Value> BoundFrom(const std::optional<std::string_view>& bytes, const Type& type) {
  return bytes ? ValueFromBytes(*bytes, type) : std::nullopt;
}

}  // namespace

ColumnRange EntryView::Range(int field_id, const Type& type) const {
  ColumnRange range;
  if (IsNested(type.id)) return range;
  // The bounds of a variant or a geometry are not values of it.
  if (type.id < TypeId::kUnknown) {
    range.lower = BoundFrom(FindMetric<std::string_view>(lower, field_id), type);
    range.upper = BoundFrom(FindMetric<std::string_view>(upper, field_id), type);
  }
  const std::optional<int64_t> null_count = FindMetric<int64_t>(nulls, field_id);
  const std::optional<int64_t> nan_count = IsFloating(type.id) ? FindMetric<int64_t>(nans, field_id) : 0;
  // Some writers leave out of all counts the rows where a parent is null, so counts go by the file's rows.
  const int64_t rows = entry.file.record_count;
  range.may_have_null = null_count != 0 || FindMetric<int64_t>(values, field_id).value_or(rows) < rows;
  range.may_have_nan = nan_count != 0;
  if (!range.lower && !range.upper) {
    const int64_t special = null_count.value_or(0) + nan_count.value_or(0);
    range.may_have_value = special == 0 || special != rows;
    range.may_have_nan &= null_count != rows;
  }
  return range;
}

std::optional<std::string> EntryView::OnlyDataFile() const {
  if (entry.file.referenced_data_file) return entry.file.referenced_data_file;
  const ColumnRange paths = Range(kDeletedPathId, {TypeId::kString});
  return paths.lower && paths.lower == paths.upper ? std::optional(std::get<std::string>(*paths.lower))
                                                   : std::nullopt;
}

bool EntryView::MayMatch(const Filter& filter, const PartitionSpec& spec) const {
  const DataFile& file = entry.file;
  return Match::kNone != EvaluateWith(filter, [&](const Filter& predicate) {
           const Match known = EvaluateOnFilePartition(predicate, spec, file);
           // A delete's columns other than its key say nothing of the rows that it removes.
           const bool has_bounds = file.content == FileContent::kData ||
                                   (file.content == FileContent::kEqualityDeletes &&
                                    std::ranges::contains(file.equality_ids, predicate.field_id));
           return known != Match::kSome || !has_bounds
                      ? known
                      : Evaluate(predicate, Range(predicate.field_id, predicate.type));
         });
}

Result<ManifestEntry> EntryView::Materialize(const std::optional<std::vector<int>>& columns) const {
  ManifestEntry whole = entry;
  std::vector<ColumnMetrics>& metrics = whole.file.metrics;
  bool intact = CollectMetrics<int64_t>(sizes, &ColumnMetrics::size, columns, metrics) &&
                CollectMetrics<int64_t>(values, &ColumnMetrics::values, columns, metrics) &&
                CollectMetrics<int64_t>(nulls, &ColumnMetrics::nulls, columns, metrics) &&
                CollectMetrics<int64_t>(nans, &ColumnMetrics::nans, columns, metrics) &&
                CollectMetrics<std::string_view>(lower, &ColumnMetrics::lower, columns, metrics) &&
                CollectMetrics<std::string_view>(upper, &ColumnMetrics::upper, columns, metrics);
  if (split_offsets.type != nullptr) {
    AvroDecoder decoder(split_offsets.bytes);
    ReadItems(decoder, *split_offsets.type,
              [&](const AvroType& item) { whole.file.split_offsets.push_back(decoder.Integer(item)); });
    intact &= decoder.ok();
  }
  if (!intact) return Corrupt("the statistics of {} are damaged", entry.file.path);
  return whole;
}

ColumnRange RangeOf(const FieldSummary& summary, const Type& type) {
  const bool may_have_nan = IsFloating(type.id) && summary.contains_nan.value_or(true);
  // The spec leaves bounds out only when every value is null or NaN. A summary that has neither those
  // nor bounds is from a writer that did not fill it in.
  const bool only_special =
      !summary.lower && !summary.upper && (summary.contains_null || summary.contains_nan == true);
  return {BoundFrom(summary.lower, type), BoundFrom(summary.upper, type), summary.contains_null, may_have_nan,
          !only_special};
}

Match EvaluateOnFilePartition(const Filter& predicate, const PartitionSpec& spec, const DataFile& file) {
  return EvaluateOnPartitions(predicate, spec, [&](size_t i) { return RangeOf(file.partition[i]); });
}

}  // namespace bergy
