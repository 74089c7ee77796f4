#include "columns/row_filter.h"

#include <algorithm>

#include "columns/cells.h"
#include "columns/gather.h"
#include "expr/evaluate.h"

namespace bergy {
namespace {

// Those of `rows` that pass, so each part of a filter looks only at the rows still in doubt.
Result<std::vector<RowRef>> Passing(const arrow::RecordBatch& batch, std::span<const Field> fields,
                                    const Filter& filter, std::vector<RowRef> rows) {
  if (filter.op == Op::kTrue) return rows;
  if (filter.op == Op::kAnd) {
    for (const Filter& child : filter.children) rows = TRY(Passing(batch, fields, child, std::move(rows)));
    return rows;
  }
  if (filter.is_predicate()) {
    const std::optional<FieldPath> path = FindField(fields, filter.field_id);
    if (!path) return Internal("the filter's column {} was not read", filter.field_id);
    const ArrayPtr column = TRY(ColumnAt(batch, path->positions));
    // A nested or variant column is only ever tested for null, so any value can stand for it.
    const auto value_at = [&](int64_t row) {
      return column->num_fields() > 0 && column->IsValid(row) ? Value(true) : ValueAt(*column, row);
    };
    std::erase_if(rows, [&](RowRef row) { return !Matches(filter, value_at(row.row)); });
    return rows;
  }
  std::vector<bool> passed(batch.num_rows());
  std::vector<RowRef> undecided = rows;
  for (const Filter& child : filter.children) {
    for (const RowRef row : TRY(Passing(batch, fields, child, undecided))) passed[row.row] = true;
    std::erase_if(undecided, [&](RowRef row) { return passed[row.row]; });
  }
  std::erase_if(rows, [&](RowRef row) { return !passed[row.row]; });
  return rows;
}

}  // namespace

Result<BatchPtr> FilterRows(const BatchPtr& batch, std::span<const Field> fields, const Filter& filter) {
  std::vector<RowRef> rows(batch->num_rows());
  for (uint32_t i = 0; i < rows.size(); ++i) rows[i].row = i;
  rows = TRY(Passing(*batch, fields, filter, std::move(rows)));
  return std::ssize(rows) == batch->num_rows() ? batch : BatchGatherer({&batch, 1}).Gather(rows);
}

}  // namespace bergy
