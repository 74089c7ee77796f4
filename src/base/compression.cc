#include "base/compression.h"

#include <libdeflate.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <optional>

#include <bzlib.h>
#include <lzma.h>
#include "base/limits.h"
#include "bergy/options.h"

namespace bergy {
namespace {

constexpr int kDeflateLevel = 6;

// Untouched pages cost nothing, so the bytes are left as they are.
void GrowUninitialized(std::string& buffer, size_t size) {
  if (buffer.size() >= size) return;
  std::string().swap(buffer);  // Or both would be held, and the new one be at least twice the old.
  buffer.resize_and_overwrite(size, [size](char*, size_t) { return size; });
}

Result<std::optional<size_t>> UnpackBzip2(std::string_view bytes, std::span<char> out) {
  auto size = static_cast<unsigned>(out.size());
  const int outcome =
      BZ2_bzBuffToBuffDecompress(out.data(), &size, std::string(bytes).data(), bytes.size(), 0, 0);
  if (outcome == BZ_OUTBUFF_FULL) return std::nullopt;
  if (outcome != BZ_OK) return Corrupt("damaged bzip2 data");
  return size;
}

Result<std::optional<size_t>> UnpackXz(std::string_view bytes, std::span<char> out) {
  uint64_t most_memory = uint64_t{128} << 20U;  // Twice what the highest preset needs.
  size_t read = 0;
  size_t size = 0;
  const lzma_ret outcome = lzma_stream_buffer_decode(
      &most_memory, 0, nullptr, reinterpret_cast<const uint8_t*>(bytes.data()), &read, bytes.size(),
      reinterpret_cast<uint8_t*>(out.data()), &size, out.size());
  if (outcome == LZMA_BUF_ERROR) return std::nullopt;
  if (outcome != LZMA_OK) return Corrupt("damaged xz data");
  return size;
}

// The inflated size, or nothing if `out` is too small.
Result<std::optional<size_t>> DecompressInto(Codec codec, std::string_view bytes, std::span<char> out) {
  if (codec == Codec::kBzip2) return UnpackBzip2(bytes, out);
  if (codec == Codec::kXz) return UnpackXz(bytes, out);
  size_t size = 0;
  if (codec == Codec::kSnappy) {
    if (!snappy::IsValidCompressedBuffer(bytes.data(), bytes.size())) return Corrupt("damaged snappy data");
    snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size);
    if (size > out.size()) return std::nullopt;
    snappy::RawUncompress(bytes.data(), bytes.size(), out.data());
    return size;
  }
  if (codec == Codec::kZstd) {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kUnpacker(ZSTD_createDCtx(),
                                                                                      ZSTD_freeDCtx);
    size = ZSTD_decompressDCtx(kUnpacker.get(), out.data(), out.size(), bytes.data(), bytes.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) return std::nullopt;
    if (ZSTD_isError(size) != 0) return Corrupt("damaged zstd data: {}", ZSTD_getErrorName(size));
    return size;
  }
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      kInflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const auto inflate = codec == Codec::kGzip ? libdeflate_gzip_decompress : libdeflate_deflate_decompress;
  const auto outcome = inflate(kInflater.get(), bytes.data(), bytes.size(), out.data(), out.size(), &size);
  if (outcome == LIBDEFLATE_INSUFFICIENT_SPACE) return std::nullopt;
  if (outcome != LIBDEFLATE_SUCCESS) return Corrupt("damaged deflate data");
  return size;
}

// A compressor takes longer to set up than a small block takes to compress, so each thread keeps its own.
Result<size_t> PackZstd(std::string_view bytes, int level, std::string& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kPacker(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  GrowUninitialized(out, ZSTD_compressBound(bytes.size()));
  const size_t size =
      ZSTD_compressCCtx(kPacker.get(), out.data(), out.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0) return Internal("zstd: {}", ZSTD_getErrorName(size));
  return size;
}

Result<size_t> Deflate(Codec codec, std::string_view bytes, int level, std::string& out) {
  thread_local std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      nullptr, libdeflate_free_compressor);
  thread_local int deflater_level = 0;
  if (std::exchange(deflater_level, level) != level || !deflater)
    deflater.reset(libdeflate_alloc_compressor(level));
  if (!deflater) return Internal("cannot deflate at level {}", level);
  const auto deflate = codec == Codec::kGzip ? libdeflate_gzip_compress : libdeflate_deflate_compress;
  GrowUninitialized(out, libdeflate_gzip_compress_bound(deflater.get(), bytes.size()));
  return deflate(deflater.get(), bytes.data(), bytes.size(), out.data(), out.size());
}

}  // namespace

Result<std::string> Compress(Codec codec, std::string_view bytes, std::optional<int> level) {
  if (codec == Codec::kNone) return std::string(bytes);
  if (codec >= Codec::kBzip2) return Unsupported("writing bzip2 or xz is not supported");
  std::string roomy;
  if (codec == Codec::kSnappy) {
    snappy::Compress(bytes.data(), bytes.size(), &roomy);
    return roomy;
  }
  return roomy.substr(
      0, TRY(codec == Codec::kZstd ? PackZstd(bytes, level.value_or(ZSTD_CLEVEL_DEFAULT), roomy)
                                   : Deflate(codec, bytes, level.value_or(kDeflateLevel), roomy)));
}

Result<std::string_view> Decompress(Codec codec, std::string_view bytes, std::string& scratch,
                                    int64_t allowed) {
  if (codec == Codec::kNone) return bytes;
  const size_t most = MostInflated(std::ssize(bytes), allowed);
  // Avro does not record a block's inflated size, so guess, and try again with more.
  for (size_t room = (bytes.size() * 8) + 4096;; room = scratch.size() * 4) {
    GrowUninitialized(scratch, std::min(room, most));
    if (const auto size = TRY(DecompressInto(codec, bytes, scratch))) {
      return std::string_view(scratch).substr(0, *size);
    }
    if (scratch.size() >= most) return InflatesTooFar(std::ssize(bytes), allowed);
  }
}

Failure InflatesTooFar(int64_t stored, int64_t allowed) {
  const int64_t most = MostInflated(stored, allowed);
  return Unsupported(
      "{} of it would inflate to more than {}, the limit{}", FormatByteSize(stored), FormatByteSize(most),
      allowed > 0 && most < kMaxInflatedBytes ? "; if the file is sound, raise the memory limit" : "");
}

bool InflatesExactly(Codec codec, std::string_view bytes, std::span<char> out) {
  return DecompressInto(codec, bytes, out).value_or(std::nullopt) == out.size();
}

}  // namespace bergy
