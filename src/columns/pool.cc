// Pool.
#include <arrow/memory_pool.h>

#include <cstring>

#include "columns/batches.h"

namespace bergy {
namespace {

// Arrow's default allocator takes huge pages, which saves most of the time of filling gigabytes, but keeps
// tens of megabytes of them after they are freed. So it only gets what goes beyond a small memory limit.
class TieredPool final : public arrow::MemoryPool {
 public:
  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    if (size == 0 || alignment > kMark || size > INT64_MAX - kMark ||
        first_.bytes_allocated() < kFirstTierBytes)
      return first_.Allocate(size, std::max(alignment, 2 * kMark), out);
    ARROW_RETURN_NOT_OK(second_.Allocate(size + kMark, 2 * kMark, out));
    *out += kMark;
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment, uint8_t** buffer) override {
    uint8_t* moved = nullptr;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &moved));
    std::memcpy(moved, *buffer, std::min(old_size, new_size));
    Free(std::exchange(*buffer, moved), old_size, alignment);
    return arrow::Status::OK();
  }

  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override {
    if (size == 0 || reinterpret_cast<uintptr_t>(buffer) % (2 * kMark) == 0) {
      first_.Free(buffer, size, std::max(alignment, 2 * kMark));
    } else {
      second_.Free(buffer - kMark, size + kMark, 2 * kMark);
    }
  }

  int64_t bytes_allocated() const override { return first_.bytes_allocated() + second_.bytes_allocated(); }
  int64_t total_bytes_allocated() const override {
    return first_.total_bytes_allocated() + second_.total_bytes_allocated();
  }
  int64_t num_allocations() const override { return first_.num_allocations() + second_.num_allocations(); }
  std::string backend_name() const override { return "bergy"; }

 private:
  static constexpr int64_t kFirstTierBytes = 128 << 20;
  // A buffer of the second tier is known by its address, which is an odd multiple of this.
  static constexpr int64_t kMark = arrow::kDefaultBufferAlignment;

  arrow::MemoryPool& first_ = *arrow::system_memory_pool();
  arrow::MemoryPool& second_ = *arrow::default_memory_pool();
};

}  // namespace

arrow::MemoryPool* Pool() {
  static auto* const pool = new TieredPool;  // Never destroyed: a caller's statics may hold buffers.
  return pool;
}

}  // namespace bergy
