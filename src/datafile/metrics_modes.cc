#include "datafile/metrics_modes.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

void CutBounds(ColumnMetrics& metrics, TypeId type, size_t length) {
  const auto prefix = [&](std::string_view bound) {
    return type == TypeId::kString ? Utf8Prefix(bound, length) : bound.substr(0, length);
  };
  if (metrics.lower) metrics.lower = std::string(prefix(*metrics.lower));
  if (metrics.upper && prefix(*metrics.upper) != *metrics.upper)
    metrics.upper = Successor(prefix(*metrics.upper), type);
}

}  // namespace

Result<MetricsModes> MetricsModes::Of(const TableMetadata& table) {
  const Properties& properties = table.properties;
  constexpr std::string_view kDefaultKey = "write.metadata.metrics.default";
  const MetricsMode usual = TRY(ParseMetricsMode(TRY(WordProperty(properties, kDefaultKey))));
  // Unless the table chose a default, only the first columns of a very wide one have metrics.
  int64_t left = properties.contains(kDefaultKey)
                     ? INT64_MAX
                     : TRY(LongProperty(properties, "write.metadata.metrics.max-inferred-column-defaults"));

  std::vector<FieldPath> paths = AllFields(table.schema().fields);
  std::ranges::stable_sort(paths, {}, [](const FieldPath& path) { return path.positions.size(); });
  MetricsModes modes;
  for (const FieldPath& path : paths) {
    if (IsNested(path.field->type.id)) continue;
    MetricsMode mode = left-- > 0 ? usual : MetricsMode{false, false};
    const bool is_sorted =
        std::ranges::contains(table.sort_order().fields, path.field->id, &SortField::source_id);
    if (is_sorted && !mode.bounds) mode = {};
    const std::string own = TRY(WordProperty(properties, "write.metadata.metrics.column." + path.name));
    modes.columns_[path.field->id] = {own.empty() ? mode : TRY(ParseMetricsMode(own)), path.field->type.id};
  }
  return modes;
}

void MetricsModes::Apply(std::vector<ColumnMetrics>& metrics) const {
  std::erase_if(metrics,
                [&](const ColumnMetrics& column) { return !columns_.at(column.field_id).mode.counts; });
  for (ColumnMetrics& column : metrics) {
    const auto& [mode, type] = columns_.at(column.field_id);
    if (!mode.bounds) column.lower = column.upper = std::nullopt;
    if (mode.truncate > 0 && (type == TypeId::kString || type == TypeId::kBinary))
      CutBounds(column, type, mode.truncate);
  }
}

}  // namespace bergy
