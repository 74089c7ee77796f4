// Single values into and out of plain arrays.
#pragma once

#include <arrow/array/builder_base.h>

#include "columns/batches.h"
#include "schema/datum.h"

namespace bergy {

// The array must be flat and plain.
Value ValueAt(const arrow::Array& array, int64_t row);
// The array must be plain.
Datum DatumAt(const arrow::Array& array, int64_t row);

// The column at these positions, down through structs. It is null wherever a struct above it is.
Result<ArrayPtr> ColumnAt(const arrow::RecordBatch& batch, std::span<const int> positions);

// Builds plain arrays. Values must be of the type.
class ColumnBuilder {
 public:
  static Result<ColumnBuilder> Make(const Type& type);

  Status Append(const Datum& datum);
  // Leaves the builder empty, to be used again.
  Result<ArrayPtr> Finish();

 private:
  std::shared_ptr<arrow::DataType> type_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
};

Result<ArrayPtr> RepeatValue(const Datum& value, const Type& type, int64_t count);
// The same, with a string held only once.
Result<ArrayPtr> RepeatCompactly(const Datum& value, const Type& type, int64_t count);

// A reader of rows that are all in memory. Each is a nested Datum.
Result<ReaderPtr> ReaderOfRows(std::span<const Field> fields, std::span<const Datum> rows);

}  // namespace bergy
