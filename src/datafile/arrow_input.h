// A stored file as Arrow's readers take it.
#pragma once

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "columns/batches.h"
#include "storage/storage.h"

namespace bergy {

class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowInput(std::shared_ptr<InputFile> input) : input_(std::move(input)) {}

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t length, bool allow_short_read, void* out) override {
    const int64_t wanted = allow_short_read ? Available(position, length) : length;
    if (Available(position, wanted) != wanted) return EndsEarly();
    const Status read = input_->ReadAt(position, {static_cast<char*>(out), static_cast<size_t>(wanted)});
    return read ? arrow::Result<int64_t>(wanted) : ToArrow(read.error());
  }

  arrow::Result<BufferPtr> ReadAt(int64_t position, int64_t length, bool allow_short_read) override {
    if (!allow_short_read && Available(position, length) != length) return EndsEarly();
    BufferPtr buffer = Allocate(Available(position, length));
    ARROW_RETURN_NOT_OK(ReadAt(position, buffer->size(), false, buffer->mutable_data()));
    return buffer;
  }

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t length, void* out) override {
    return ReadAt(position, length, true, out);
  }
  arrow::Result<BufferPtr> ReadAt(int64_t position, int64_t length) override {
    return ReadAt(position, length, true);
  }
  arrow::Result<int64_t> GetSize() override { return input_->size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  // Threads share the file, so it has no position.
  arrow::Status Seek(int64_t /*position*/) override { return NoPosition(); }
  arrow::Result<int64_t> Tell() const override { return NoPosition(); }
  arrow::Result<int64_t> Read(int64_t /*length*/, void* /*out*/) override { return NoPosition(); }
  arrow::Result<BufferPtr> Read(int64_t /*length*/) override { return NoPosition(); }

 private:
  static arrow::Status EndsEarly() { return ToArrow({ErrorKind::kCorrupt, "the file ends early"}); }
  static arrow::Status NoPosition() {
    return arrow::Status::NotImplemented("sequential reads of a data file");
  }
  int64_t Available(int64_t position, int64_t length) const {
    return std::max<int64_t>(std::min(length, input_->size() - position), 0);
  }

  std::shared_ptr<InputFile> input_;
};

}  // namespace bergy
