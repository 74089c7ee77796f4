#include "storage/storage.h"

#include "storage/location.h"

namespace bergy {

bool Storage::IsRemote(const std::string& location) const { return !LocalPath(Resolve(location)); }

Status Storage::DeleteAll(std::span<const std::string> locations) {
  Status outcome;
  for (const std::string& location : locations) {
    if (Status deleted = Delete(location); outcome) outcome = std::move(deleted);
  }
  return outcome;
}

Result<std::string> ReadRange(const InputFile& file, int64_t offset, int64_t length) {
  if (offset < 0 || length < 0 || length > file.size() - offset) {
    return Corrupt("the file has {} bytes, and {} are wanted at {}; was it cut short?", file.size(), length,
                   offset);
  }
  std::string bytes;
  bytes.resize_and_overwrite(length, [length](char*, size_t) { return length; });
  TRY(file.ReadAt(offset, bytes));
  return bytes;
}

Result<std::string> ReadWhole(Storage& storage, const std::string& location) {
  const std::shared_ptr<InputFile> file = TRY(storage.Open(location));
  return At(location, ReadRange(*file, 0, file->size()));
}

Status PutWhole(Storage& storage, const std::string& location, std::string_view bytes) {
  if (ReadWhole(storage, location) == bytes) return {};
  TRY(storage.Delete(location));
  const std::unique_ptr<OutputFile> output = TRY(storage.Create(location));
  TRY(output->Write(bytes));
  return output->Close();
}

}  // namespace bergy
