// Hashes and checksums.
#pragma once

#include <memory>
#include <string_view>

#include "base/error.h"

struct XXH3_state_s;

namespace bergy {

// XXH3, 64 bits: what bergy seals files with.
uint64_t Checksum(std::string_view bytes, uint64_t seed = 0);

// The same over bytes that arrive in pieces.
class RunningChecksum {
 public:
  RunningChecksum();
  void Add(std::string_view bytes);
  uint64_t value() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

// MurmurHash3 for x86, 32 bits, seed 0: what the bucket transform is defined by.
uint32_t Murmur3(std::string_view bytes);
// The first half of MurmurHash3 for x64, 128 bits: what theta sketches are defined by.
uint64_t Murmur3Wide(std::string_view bytes, uint64_t seed);

uint32_t Crc32(std::string_view bytes);

}  // namespace bergy
