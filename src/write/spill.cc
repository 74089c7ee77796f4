#include "write/spill.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include <algorithm>
#include <cstring>

namespace bergy {
namespace {

constexpr int64_t kLinkBytes = sizeof(SpilledRun::Place);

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

Result<Spill::File*> Spill::TakeFile() {
  const std::scoped_lock lock(mutex_);
  const auto idle = std::ranges::find(files_, false, &File::is_busy);
  File& file = idle != files_.end() ? *idle : files_.emplace_back(TRY(Descriptor::Temporary(folder_)));
  file.is_busy = true;
  return &file;
}

Result<SpilledRun> Spill::Write(BatchStream batches) {
  File& file = *TRY(TakeFile());
  SpilledRun run{&file.descriptor};
  while (const BatchPtr batch = TRY(batches())) {
    const BufferPtr bytes = TRY(Serialized(*batch));
    const SpilledRun::Place here{file.size, bytes->size()};
    TRY(file.descriptor.WriteAt(here.offset, std::string_view(*bytes)));
    file.size += here.length;
    if (run.first.length == 0) {
      run.first = here;
    } else {
      TRY(file.descriptor.WriteAt(here.offset - kLinkBytes,
                                  {reinterpret_cast<const char*>(&here), sizeof here}));
    }
  }
  const std::scoped_lock lock(mutex_);
  file.is_busy = false;
  return run;
}

BatchStream Spill::Read(SpilledRun run) const {
  return [this, file = run.file, next = run.first]() mutable -> Result<BatchPtr> {
    if (next.length == 0) return nullptr;
    const BufferPtr bytes = Allocate(next.length);
    const std::span<char> span(bytes->mutable_data_as<char>(), next.length);
    TRY(file->ReadAt(next.offset, span));
    std::memcpy(&next, span.last(kLinkBytes).data(), kLinkBytes);
    arrow::io::BufferReader in(bytes);
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.max_recursion_depth = 1000;
    const arrow::ipc::DictionaryMemo no_dictionaries;
    return FromArrow(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, options, &in));
  };
}

}  // namespace bergy
