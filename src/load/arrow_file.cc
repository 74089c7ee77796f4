#include "load/arrow_file.h"

#include <arrow/ipc/reader.h>

#include "base/compression.h"
#include "base/limits.h"
#include "datafile/arrow_input.h"

namespace bergy {
namespace {

// Arrow's reader allocates whatever size a compressed buffer claims. Buffers outlive their reader and point
// at their pool, so there is one pool, and the limit is that of the read which this thread is in.
class InflationGuard final : public arrow::ProxyMemoryPool {
 public:
  struct Limit {
    int64_t file_bytes;
    int64_t memory_limit;
  };

  static arrow::MemoryPool* Within(Limit limit) {
    static auto* const guard = new InflationGuard;
    this_read = limit;
    return guard;
  }

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    if (size <= MostInflated(this_read.file_bytes, this_read.memory_limit))
      return ProxyMemoryPool::Allocate(size, alignment, out);
    return ToArrow(InflatesTooFar(this_read.file_bytes, this_read.memory_limit).error());
  }

 private:
  InflationGuard() : ProxyMemoryPool(Pool()) {}

  static inline thread_local Limit this_read;
};

// A batch may be the whole file, and the rest of a load works best on small ones.
TypedFile BatchesOf(std::shared_ptr<arrow::Schema> schema, BatchStream batches) {
  return {std::move(schema),
          [batches = std::move(batches), rest = BatchPtr(),
           rows = int64_t{0}]() mutable -> Result<TypedFile::Part> {
            constexpr int64_t kPartRows = 32 << 10;
            while (!rest || rest->num_rows() == 0) {
              rest = TRY(batches());
              if (!rest) return {};
              // Arrow's reader trusts the offsets in a file.
              TRY(At("the Arrow file is damaged", FromArrow(rest->ValidateFull())));
            }
            const BatchPtr part = rest->Slice(0, kPartRows);
            rest = rest->Slice(part->num_rows());
            return TypedFile::Part{StreamOf({part}), std::exchange(rows, rows + part->num_rows())};
          }};
}

}  // namespace

Result<TypedFile> OpenArrowFile(const std::shared_ptr<InputFile>& file, int64_t memory_limit) {
  const auto input = std::make_shared<ArrowInput>(file);
  const InflationGuard::Limit limit{file->size(), memory_limit};
  const arrow::ipc::IpcReadOptions options{.memory_pool = InflationGuard::Within(limit),
                                           .use_threads = false};
  if (TRY(ReadRange(*file, 0, std::min<int64_t>(file->size(), 6))) == "ARROW1") {
    const auto reader = TRY(FromArrow(arrow::ipc::RecordBatchFileReader::Open(input, options)));
    return BatchesOf(reader->schema(), [reader, limit, next = 0]() mutable -> Result<BatchPtr> {
      InflationGuard::Within(limit);
      return next < reader->num_record_batches() ? FromArrow(reader->ReadRecordBatch(next++)) : nullptr;
    });
  }
  const auto stream = TRY(FromArrow(arrow::io::RandomAccessFile::GetStream(input, 0, file->size())));
  const auto reader = TRY(FromArrow(arrow::ipc::RecordBatchStreamReader::Open(stream, options)));
  return BatchesOf(reader->schema(), [reader, stream, limit]() -> Result<BatchPtr> {
    InflationGuard::Within(limit);
    BatchPtr batch = TRY(FromArrow(reader->Next()));
    if (!batch && TRY(FromArrow(stream->Tell())) < limit.file_bytes)
      return Invalid("bytes follow the end of the Arrow stream; load each stream by itself");
    return batch;
  });
}

}  // namespace bergy
