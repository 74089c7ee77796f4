// Arrow batches, streams of them, and errors across the border with Arrow.
#pragma once

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <functional>
#include <memory>

#include "base/error.h"
#include "bergy/rows.h"

namespace bergy {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

// Gives the next batch, or null at the end. For one thread at a time.
using BatchStream = std::move_only_function<Result<BatchPtr>()>;
// Gives the next stream, or an empty function at the end.
using StreamSource = std::move_only_function<Result<BatchStream>()>;

Status FromArrow(const arrow::Status& status);
template <typename T>
Result<T> FromArrow(arrow::Result<T> result) {
  if (!result.ok()) return Failure(ErrorFromArrow(result.status()));
  return std::move(result).ValueUnsafe();
}
// ErrorFromArrow gives the same error back.
arrow::Status ToArrow(const Error& error);

// Where bergy's arrays and pages live. Arrow's default allocator keeps tens of megabytes in huge pages
// after they are freed, which would break a small memory limit.
arrow::MemoryPool* Pool();
// Uninitialized. Throws std::bad_alloc, as a container would.
BufferPtr Allocate(int64_t bytes);

// A batch whose columns have no names.
BatchPtr MakeBatch(int64_t rows, std::vector<ArrayPtr> columns);
// So many columns, from the one at `first`.
BatchPtr SomeColumns(const arrow::RecordBatch& batch, size_t first, size_t count);
// About how much memory a batch's rows take.
int64_t BytesOf(const arrow::RecordBatch& batch);
// The same for one row. A slice counts only its own part of the buffers.
int64_t RowBytesOf(const arrow::RecordBatch& batch);

BatchStream StreamOf(std::vector<BatchPtr> batches);
BatchStream Concatenated(StreamSource streams);
// `then` is called when `first` has ended, and gives the rest.
BatchStream FollowedBy(BatchStream first, StreamSource then);
// Each batch as `change` makes it, which must not be null.
BatchStream Mapped(BatchStream batches, std::move_only_function<Result<BatchPtr>(const BatchPtr&)> change);
// Gives the stream's batches this schema, which their columns must have the types of.
ReaderPtr MakeReader(std::shared_ptr<arrow::Schema> schema, BatchStream stream);

}  // namespace bergy
