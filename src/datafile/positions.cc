#include "datafile/positions.h"

#include <roaring/roaring64.h>
#include <bit>
#include <cstring>
#include "base/hash.h"

namespace bergy {
namespace {

namespace croaring = roaring::api;

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

std::string BigEndian(uint32_t number) {
  number = std::byteswap(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

uint32_t BigEndianAt(std::string_view bytes, size_t offset) {
  uint32_t number = 0;
  std::memcpy(&number, &bytes[offset], sizeof number);
  return std::byteswap(number);
}

}  // namespace

Positions::Positions() : bitmap_(croaring::roaring64_bitmap_create(), croaring::roaring64_bitmap_free) {
  if (!bitmap_) throw std::bad_alloc();
}

bool Positions::Add(int64_t position) {
  return croaring::roaring64_bitmap_add_checked(bitmap_.get(), position);
}

void Positions::AddAll(const Positions& others) {
  croaring::roaring64_bitmap_or_inplace(bitmap_.get(), others.bitmap_.get());
}

bool Positions::Contains(int64_t position) const {
  return roaring64_bitmap_contains(bitmap_.get(), position);
}

int64_t Positions::count() const {
  return static_cast<int64_t>(croaring::roaring64_bitmap_get_cardinality(bitmap_.get()));
}

std::vector<int64_t> Positions::Between(int64_t first, int64_t end, size_t most) const {
  std::vector<int64_t> found(
      std::min<size_t>(croaring::roaring64_bitmap_range_cardinality(bitmap_.get(), first, end), most));
  if (found.empty()) return found;
  const std::unique_ptr<croaring::roaring64_iterator_t, void (*)(croaring::roaring64_iterator_t*)> cursor(
      croaring::roaring64_iterator_create(bitmap_.get()), croaring::roaring64_iterator_free);
  croaring::roaring64_iterator_move_equalorlarger(cursor.get(), first);
  croaring::roaring64_iterator_read(cursor.get(), reinterpret_cast<uint64_t*>(found.data()), found.size());
  return found;
}

Result<Positions> Positions::FromRoaring(std::string_view bytes) {
  Positions positions;
  positions.bitmap_.reset(croaring::roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()));
  const char* reason = nullptr;
  if (!positions.bitmap_ || !croaring::roaring64_bitmap_internal_validate(positions.bitmap_.get(), &reason))
    return Corrupt("its bitmap is damaged");
  if (croaring::roaring64_bitmap_maximum(positions.bitmap_.get()) >> 32U >= INT32_MAX)
    return Corrupt("its bitmap has an impossible position");
  return positions;
}

Result<Positions> Positions::FromDeletionVector(std::string_view blob) {
  constexpr size_t kFrameBytes = 8;
  if (blob.size() < kFrameBytes + kVectorMagic.size() || BigEndianAt(blob, 0) != blob.size() - kFrameBytes)
    return Corrupt("a deletion vector has the wrong length");
  const std::string_view content = blob.substr(4, blob.size() - kFrameBytes);
  if (!content.starts_with(kVectorMagic)) return Corrupt("a deletion vector lacks its magic number");
  if (Crc32(content) != BigEndianAt(blob, blob.size() - 4)) return Corrupt("a deletion vector fails its CRC");
  return FromRoaring(content.substr(kVectorMagic.size()));
}

std::string Positions::ToDeletionVector() {
  croaring::roaring64_bitmap_run_optimize(bitmap_.get());
  std::string content(kVectorMagic);
  content.resize(kVectorMagic.size() + croaring::roaring64_bitmap_portable_size_in_bytes(bitmap_.get()));
  croaring::roaring64_bitmap_portable_serialize(bitmap_.get(), &content[kVectorMagic.size()]);
  return BigEndian(content.size()) + content + BigEndian(Crc32(content));
}

}  // namespace bergy
