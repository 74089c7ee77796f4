#include "schema/wkb.h"

#include <bit>
#include <cstring>
#include <optional>
#include "base/limits.h"
#include "schema/types.h"

namespace bergy {
namespace {

// Each takes what it reads off the front of `bytes`.
std::optional<uint32_t> TakeWkbNumber(std::string_view& bytes, bool big_endian) {
  uint32_t number = 0;
  if (bytes.size() < sizeof number) return std::nullopt;
  std::memcpy(&number, bytes.data(), sizeof number);
  bytes.remove_prefix(sizeof number);
  return big_endian ? std::byteswap(number) : number;
}

bool TakePoints(std::string_view& bytes, std::optional<uint32_t> count, size_t dimensions) {
  const size_t size = count.value_or(0) * dimensions * sizeof(double);
  if (!count || size > bytes.size()) return false;
  bytes.remove_prefix(size);
  return true;
}

bool TakeGeometry(std::string_view& bytes, int depth) {
  constexpr uint32_t kPoint = 1;
  constexpr uint32_t kLine = 2;
  constexpr uint32_t kPolygon = 3;
  constexpr uint32_t kCollection = 7;
  if (depth > kMaxTypeDepth || bytes.empty() || (bytes[0] != 0 && bytes[0] != 1)) return false;
  const bool big_endian = bytes[0] == 0;
  bytes.remove_prefix(1);
  // The thousands say whether points have Z, M or both.
  const uint32_t code = TakeWkbNumber(bytes, big_endian).value_or(0);
  const uint32_t shape = code % 1000;
  const size_t dimensions = 2 + std::popcount(code / 1000);
  if (code >= 4000 || shape < kPoint || shape > kCollection) return false;
  if (shape == kPoint) return TakePoints(bytes, 1, dimensions);
  const std::optional<uint32_t> count = TakeWkbNumber(bytes, big_endian);
  if (shape == kLine || !count) return TakePoints(bytes, count, dimensions);
  for (uint32_t part = 0; part < *count; ++part) {
    const bool is_whole = shape == kPolygon ? TakePoints(bytes, TakeWkbNumber(bytes, big_endian), dimensions)
                                            : TakeGeometry(bytes, depth + 1);
    if (!is_whole) return false;
  }
  return true;
}

}  // namespace

bool IsWellKnownBinary(std::string_view bytes) { return TakeGeometry(bytes, 0) && bytes.empty(); }

}  // namespace bergy
