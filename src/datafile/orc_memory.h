// Memory for the ORC library, counted, and refused when a damaged file asks for too much.
#pragma once

#include <malloc.h>
#include <atomic>
#include <cstdint>
#include <orc/MemoryPool.hh>
#include <stdexcept>

namespace bergy {

class OrcMemory final : public orc::MemoryPool {
 public:
  char* malloc(uint64_t size) override {
    constexpr uint64_t kLargestBuffer = uint64_t{2} << 30U;
    void* block = size <= kLargestBuffer ? std::malloc(size + 1) : nullptr;
    if (block == nullptr) throw std::length_error("an ORC buffer is impossibly large");
    bytes_ += static_cast<int64_t>(malloc_usable_size(block));
    return static_cast<char*>(block);
  }
  void free(char* block) override {
    bytes_ -= static_cast<int64_t>(malloc_usable_size(block));
    std::free(block);
  }

  int64_t bytes() const { return bytes_; }

 private:
  std::atomic<int64_t> bytes_ = 0;
};

}  // namespace bergy
