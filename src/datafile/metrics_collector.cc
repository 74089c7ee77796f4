#include "datafile/metrics_collector.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <cmath>
#include <cstring>
#include <ranges>
#include "columns/cells.h"

namespace bergy {
namespace {

// The rows with the least and the greatest value, or none if all are null. `at` reads a row.
template <typename ValueOfRow>
std::vector<int64_t> ExtremeRowsBy(const arrow::Array& array, const ValueOfRow& at) {
  const bool has_nulls = array.null_count() > 0;
  int64_t first = 0;
  while (first < array.length() && has_nulls && array.IsNull(first)) ++first;
  if (first == array.length()) return {};
  std::pair least(at(first), first);
  std::pair greatest = least;
  for (int64_t row = first; row < array.length(); ++row) {
    if (has_nulls && array.IsNull(row)) continue;
    const auto value = at(row);
    if (value < least.first) least = {value, row};
    if (value > greatest.first) greatest = {value, row};
  }
  return {least.second, greatest.second};
}

template <typename Number>
std::vector<int64_t> ExtremeNumbers(const arrow::Array& array) {
  const auto* const bytes = array.data()->GetValues<char>(1, array.offset() * sizeof(Number));
  return ExtremeRowsBy(array, [&](int64_t row) {
    Number number;
    std::memcpy(&number, bytes + (row * sizeof number), sizeof number);
    return number;
  });
}

// Rows among which are the array's bounds and all its NaNs. Making a Value of every row costs more than
// reading it.
std::vector<int64_t> TellingRows(const arrow::Array& array, TypeId type) {
  if (type == TypeId::kInt || type == TypeId::kDate) return ExtremeNumbers<int32_t>(array);
  if (type == TypeId::kLong || type == TypeId::kTime || IsTimestamp(type))
    return ExtremeNumbers<int64_t>(array);
  if (type == TypeId::kDecimal) return ExtremeNumbers<Int128>(array);
  if (type == TypeId::kString || type == TypeId::kBinary)
    return ExtremeRowsBy(
        array, [&](int64_t row) { return static_cast<const arrow::BinaryArray&>(array).GetView(row); });
  std::vector<int64_t> rows;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  for (int64_t row = 0; row < array.length() && type < TypeId::kUnknown; ++row) {
    if (IsFloating(type) && array.IsValid(row)) {
      const double number = type == TypeId::kFloat ? array.data()->GetValues<float>(1)[row]
                                                   : array.data()->GetValues<double>(1)[row];
      if (number > least && number < greatest) continue;
      least = std::min(least, number);
      greatest = std::max(greatest, number);
    }
    rows.push_back(row);
  }
  return rows;
}

}  // namespace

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
    for (const int64_t row : TellingRows(*array, column.type.id)) column.See(ValueAt(*array, row));
  }
  return {};
}

void MetricsCollector::Column::See(const Value& value) {
  nans += IsNan(value) ? 1 : 0;
  if (IsNull(value) || IsNan(value)) return;
  if (!lower || IsBelowInBounds(value, *lower)) lower = value;
  if (!upper || IsBelowInBounds(*upper, value)) upper = value;
}

void MetricsCollector::Add(const MetricsCollector& other) {
  rows_ += other.rows_;
  for (auto [column, more] : std::views::zip(columns_, other.columns_)) {
    column.nulls += more.nulls;
    column.nans += more.nans;
    column.See(more.lower.value_or(Value()));
    column.See(more.upper.value_or(Value()));
  }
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
