// Bytes as they come, from a file or a pipe, and without their compression.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/context.h"
#include "storage/descriptor.h"

namespace bergy {

// Gives some more bytes, as soon as there are any. Empty at the end.
using ByteStream = std::function<Result<std::string>()>;

inline constexpr size_t kChunkBytes = 512 << 10;

ByteStream BytesOfFile(std::shared_ptr<InputFile> file);
// Of a pipe, or of a file from where it stands. A wait ends with the error that `goes_on` gives.
ByteStream BytesOfDescriptor(std::shared_ptr<Descriptor> file, std::function<Status()> goes_on);
// `start`, unless it is empty, and then the rest.
ByteStream WithStart(std::string start, ByteStream rest);

struct Inflated {
  ByteStream bytes;
  std::string compression;  // "gzip", or empty for none.
};
// The compression is judged by the first bytes.
Result<Inflated> Inflate(ByteStream bytes);

Result<std::shared_ptr<InputFile>> CopyToTemporary(const ByteStream& bytes, const Context& context);

}  // namespace bergy
