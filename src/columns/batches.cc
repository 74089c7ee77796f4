#include "columns/batches.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

namespace bergy {
namespace {

// Carries an error's kind through Arrow's code.
struct KindDetail final : arrow::StatusDetail {
  explicit KindDetail(ErrorKind error_kind) : kind(error_kind) {}
  const char* type_id() const override { return "bergy::ErrorKind"; }
  std::string ToString() const override { return "from bergy"; }

  ErrorKind kind;
};

class StreamReader final : public arrow::RecordBatchReader {
 public:
  StreamReader(std::shared_ptr<arrow::Schema> schema, BatchStream stream)
      : schema_(std::move(schema)), stream_(std::move(stream)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    *batch = nullptr;
    if (!stream_) return ended_;
    const Result<BatchPtr> next = Catching(ErrorKind::kInternal, stream_);
    // A stream that failed must not look finished to whoever asks again.
    if (!next) ended_ = ToArrow(next.error());
    if (!next || !*next) return Close() & ended_;
    *batch = arrow::RecordBatch::Make(schema_, (*next)->num_rows(), (*next)->columns());
    return arrow::Status::OK();
  }

  arrow::Status Close() override {
    stream_ = nullptr;
    return arrow::Status::OK();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  BatchStream stream_;
  arrow::Status ended_;
};

}  // namespace

Error ErrorFromArrow(const arrow::Status& status) {
  if (const auto* detail = dynamic_cast<const KindDetail*>(status.detail().get()))
    return {detail->kind, status.message()};
  if (status.IsNotImplemented()) return {ErrorKind::kUnsupported, status.message()};
  if (status.IsCancelled()) return {ErrorKind::kCancelled, status.message()};
  return {status.IsIOError() || status.IsOutOfMemory() ? ErrorKind::kIo : ErrorKind::kInvalid,
          status.message()};
}

Status FromArrow(const arrow::Status& status) {
  return status.ok() ? Status() : Failure(ErrorFromArrow(status));
}

arrow::Status ToArrow(const Error& error) {
  const arrow::StatusCode code =
      error.kind == ErrorKind::kIo ? arrow::StatusCode::IOError : arrow::StatusCode::Invalid;
  return {code, error.message, std::make_shared<KindDetail>(error.kind)};
}

BufferPtr Allocate(int64_t bytes) {
  auto buffer = arrow::AllocateBuffer(bytes, Pool());
  if (!buffer.ok()) throw std::bad_alloc();
  return std::move(buffer).ValueUnsafe();
}

BatchPtr MakeBatch(int64_t rows, std::vector<ArrayPtr> columns) {
  arrow::FieldVector fields;
  for (const ArrayPtr& column : columns) fields.push_back(arrow::field("", column->type()));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(columns));
}

BatchPtr SomeColumns(const arrow::RecordBatch& batch, size_t first, size_t count) {
  const auto columns = std::span(batch.columns()).subspan(first, count);
  return MakeBatch(batch.num_rows(), {columns.begin(), columns.end()});
}

int64_t BytesOf(const arrow::RecordBatch& batch) {
  constexpr int64_t kBookkeepingPerColumn = 500;
  return arrow::util::TotalBufferSize(batch) + (kBookkeepingPerColumn * batch.num_columns());
}

int64_t RowBytesOf(const arrow::RecordBatch& batch) {
  int64_t bytes = 0;
  for (const std::shared_ptr<arrow::ArrayData>& column : batch.column_data()) {
    // Arrow's way takes longer than writing a small batch does.
    if (arrow::is_binary_like(column->type->id()) && column->length > 0) {
      const auto* offsets = column->GetValues<int32_t>(1);
      bytes += (column->length * 4) + offsets[column->length] - offsets[0];
    } else if (column->type->byte_width() > 0 && !column->dictionary) {
      bytes += column->length * column->type->byte_width();
    } else {
      bytes += arrow::util::ReferencedBufferSize(*column).ValueOr(arrow::util::TotalBufferSize(*column));
    }
  }
  return bytes / std::max<int64_t>(batch.num_rows(), 1);
}

BatchStream StreamOf(std::vector<BatchPtr> batches) {
  return [batches = std::move(batches), next = size_t{0}]() mutable -> Result<BatchPtr> {
    return next < batches.size() ? std::move(batches[next++]) : nullptr;
  };
}

BatchStream Concatenated(StreamSource streams) {
  return [streams = std::move(streams), current = BatchStream()]() mutable -> Result<BatchPtr> {
    while (true) {
      if (!current) current = TRY(streams());
      if (!current) return nullptr;
      if (BatchPtr batch = TRY(current())) return batch;
      current = nullptr;
    }
  };
}

BatchStream FollowedBy(BatchStream first, StreamSource then) {
  return Concatenated([first = std::move(first), then = std::move(then)]() mutable -> Result<BatchStream> {
    if (first) return std::exchange(first, nullptr);
    return then ? std::exchange(then, nullptr)() : BatchStream();
  });
}

BatchStream Mapped(BatchStream batches, std::move_only_function<Result<BatchPtr>(const BatchPtr&)> change) {
  return [batches = std::move(batches), change = std::move(change)]() mutable -> Result<BatchPtr> {
    const BatchPtr batch = TRY(batches());
    return batch ? change(batch) : nullptr;
  };
}

ReaderPtr MakeReader(std::shared_ptr<arrow::Schema> schema, BatchStream stream) {
  return std::make_shared<StreamReader>(std::move(schema), std::move(stream));
}

}  // namespace bergy
