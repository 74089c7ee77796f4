// Memory for the ORC library, counted, and refused when a damaged file asks for too much.
#pragma once

#include <malloc.h>
#include <atomic>
#include <cstdint>
#include <orc/MemoryPool.hh>
#include <stdexcept>

#include "base/compression.h"
#include "base/limits.h"

namespace bergy {

class OrcMemory final : public orc::MemoryPool {
 public:
  OrcMemory() = default;
  // For reading a file of so many bytes.
  OrcMemory(int64_t stored, int64_t memory_limit) : stored_(stored), memory_limit_(memory_limit) {}

  char* malloc(uint64_t size) override {
    if (std::cmp_greater(size, MostInflated(stored_, memory_limit_)))
      throw std::length_error(InflatesTooFar(stored_, memory_limit_).error().message);
    void* block = std::malloc(size + 1);
    if (block == nullptr) throw std::bad_alloc();
    bytes_ += static_cast<int64_t>(malloc_usable_size(block));
    return static_cast<char*>(block);
  }
  void free(char* block) override {
    bytes_ -= static_cast<int64_t>(malloc_usable_size(block));
    std::free(block);
  }

  int64_t bytes() const { return bytes_; }

 private:
  int64_t stored_ = 0;
  int64_t memory_limit_ = kMaxInflatedBytes;
  std::atomic<int64_t> bytes_ = 0;
};

}  // namespace bergy
