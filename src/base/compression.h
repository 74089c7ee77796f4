// Whole-buffer compression, for metadata and Avro blocks.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace bergy {

enum class Codec : uint8_t { kNone, kDeflate, kGzip, kZstd, kSnappy, kBzip2, kXz };

// How a file starts that Iceberg has encrypted as a stream.
inline constexpr std::string_view kEncryptedMagic = "AGS1";

// bzip2 and xz can only be read. A level must be one that the codec has.
Result<std::string> Compress(Codec codec, std::string_view bytes, std::optional<int> level = std::nullopt);

// The result points into `scratch`, which can be used again to save allocations, or into `bytes`.
// `allowed` is as for MostInflated.
Result<std::string_view> Decompress(Codec codec, std::string_view bytes, std::string& scratch,
                                    int64_t allowed = 0);

// For what would inflate past MostInflated.
Failure InflatesTooFar(int64_t stored, int64_t allowed);

// For zstd, deflate and gzip. False if the bytes are damaged, or inflate to another size than that of `out`.
bool InflatesExactly(Codec codec, std::string_view bytes, std::span<char> out);

}  // namespace bergy
