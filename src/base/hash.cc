#include "base/hash.h"

#include <libdeflate.h>
#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>

namespace bergy {

static_assert(std::endian::native == std::endian::little, "Iceberg's byte orders are read by memcpy");

uint64_t Checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

RunningChecksum::RunningChecksum()
    : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void RunningChecksum::Add(std::string_view bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

uint64_t RunningChecksum::value() const { return XXH3_64bits_digest(state_.get()); }

uint32_t Murmur3(std::string_view bytes) {
  uint32_t hash = 0;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const size_t length = std::min<size_t>(4, bytes.size() - at);
    uint32_t word = 0;
    std::memcpy(&word, &bytes[at], length);
    hash ^= std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
    if (length == 4) hash = (std::rotl(hash, 13) * 5) + 0xE6546B64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16U)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13U)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16U);
}

uint32_t Crc32(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

uint64_t Murmur3Wide(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t kFirst = 0x87C37B91114253D5;
  constexpr uint64_t kSecond = 0x4CF5AD432745937F;
  uint64_t a = seed;
  uint64_t b = seed;
  for (size_t at = 0; at < bytes.size(); at += 16) {
    std::array<uint64_t, 2> words{};
    const size_t count = bytes.copy(reinterpret_cast<char*>(words.data()), 16, at);
    a ^= std::rotl(words[0] * kFirst, 31) * kSecond;
    if (count == 16) a = ((std::rotl(a, 27) + b) * 5) + 0x52DCE729;
    b ^= std::rotl(words[1] * kSecond, 33) * kFirst;
    if (count == 16) b = ((std::rotl(b, 31) + a) * 5) + 0x38495AB5;
  }
  const auto mixed = [](uint64_t bits) {
    bits = (bits ^ (bits >> 33U)) * 0xFF51AFD7ED558CCD;
    bits = (bits ^ (bits >> 33U)) * 0xC4CEB9FE1A85EC53;
    return bits ^ (bits >> 33U);
  };
  a ^= bytes.size();
  b ^= bytes.size();
  return mixed(a + b) + mixed(a + b + b);
}

}  // namespace bergy
