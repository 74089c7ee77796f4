#include "write/spill.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include <cstring>

namespace bergy {
namespace {

constexpr int64_t kLinkBytes = sizeof(SpilledRun);

// In Arrow's own format, with room for a link after it.
Result<BufferPtr> Serialized(const arrow::RecordBatch& batch) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.max_recursion_depth = 1000;
  options.memory_pool = Pool();
  arrow::ipc::IpcPayload payload;
  TRY(FromArrow(arrow::ipc::GetRecordBatchPayload(batch, options, &payload)));
  const BufferPtr buffer = Allocate(arrow::ipc::GetPayloadSize(payload, options) + kLinkBytes);
  arrow::io::FixedSizeBufferWriter out(buffer);
  int32_t header_length = 0;
  TRY(FromArrow(arrow::ipc::WriteIpcPayload(payload, options, &out, &header_length)));
  std::memset(buffer->mutable_data() + buffer->size() - kLinkBytes, 0, kLinkBytes);
  return buffer;
}

}  // namespace

Result<SpilledRun> SpillFile::Write(BatchStream batches) {
  SpilledRun first;
  SpilledRun previous;
  while (const BatchPtr batch = TRY(batches())) {
    const BufferPtr bytes = TRY(Serialized(*batch));
    const SpilledRun here{size_.fetch_add(bytes->size()), bytes->size()};
    TRY(file_.WriteAt(here.offset, std::string_view(*bytes)));
    if (previous.length == 0) {
      first = here;
    } else {
      TRY(file_.WriteAt(previous.offset + previous.length - kLinkBytes,
                        {reinterpret_cast<const char*>(&here), sizeof here}));
    }
    previous = here;
  }
  return first;
}

BatchStream SpillFile::Read(SpilledRun run) const {
  return [this, run]() mutable -> Result<BatchPtr> {
    if (run.length == 0) return nullptr;
    const BufferPtr bytes = Allocate(run.length);
    const std::span<char> span(bytes->mutable_data_as<char>(), run.length);
    TRY(file_.ReadAt(run.offset, span));
    std::memcpy(&run, span.last(kLinkBytes).data(), kLinkBytes);
    arrow::io::BufferReader in(bytes);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.max_recursion_depth = 1000;
    const arrow::ipc::DictionaryMemo no_dictionaries;
    return FromArrow(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, options, &in));
  };
}

}  // namespace bergy
