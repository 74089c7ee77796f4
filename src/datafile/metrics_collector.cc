#include "datafile/metrics_collector.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include "columns/cells.h"

namespace bergy {

MetricsCollector::MetricsCollector(std::span<const Field> fields) {
  for (const FieldPath& path : AllFields(fields)) {
    const Type& type = path.field->type;
    if (!path.repeated && !IsNested(type.id) && type.id != TypeId::kUnknown)
      columns_.push_back({path.field->id, type, path.positions});
  }
  std::ranges::sort(columns_, {}, &Column::id);
}

Status MetricsCollector::Add(const arrow::RecordBatch& batch) {
  rows_ += batch.num_rows();
  for (Column& column : columns_) {
    const ArrayPtr array = TRY(ColumnAt(batch, column.positions));
    column.nulls += array->null_count();
    for (int64_t row = 0; row < array->length() && column.type.id < TypeId::kUnknown; ++row) {
      const Value value = ValueAt(*array, row);
      column.nans += IsNan(value) ? 1 : 0;
      if (IsNull(value) || IsNan(value)) continue;
      if (!column.lower || IsBelowInBounds(value, *column.lower)) column.lower = value;
      if (!column.upper || IsBelowInBounds(*column.upper, value)) column.upper = value;
    }
  }
  return {};
}

std::vector<ColumnMetrics> MetricsCollector::Metrics() const {
  std::vector<ColumnMetrics> metrics;
  for (const Column& column : columns_) {
    const auto to_bytes = [&](const Value& bound) { return ValueToBytes(bound, column.type); };
    metrics.push_back({.field_id = column.id,
                       .values = rows_,
                       .nulls = column.nulls,
                       .nans = IsFloating(column.type.id) ? std::optional(column.nans) : std::nullopt,
                       .lower = column.lower.transform(to_bytes),
                       .upper = column.upper.transform(to_bytes)});
  }
  return metrics;
}

}  // namespace bergy
