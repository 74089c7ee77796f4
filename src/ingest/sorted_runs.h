// Where the rows are that have a key, in temporary files that are sorted by the key's hash.
#pragma once

#include <span>

#include "base/context.h"
#include "storage/descriptor.h"

namespace bergy {

// 128 bits, seeded by chance, stand for the key itself: no table has enough rows for two to meet.
struct KeyHash {
  uint64_t high = 0;
  uint64_t low = 0;

  static KeyHash Of(std::string_view key);
  auto operator<=>(const KeyHash&) const = default;
};

struct RowPlace {
  KeyHash key;
  uint32_t file = 0;
  uint32_t position = 0;
  int64_t row_id = -1;
};

// For one thread at a time.
class SortedRuns {
 public:
  // The places of files for which `is_wanted` no longer holds are dropped as runs are merged.
  SortedRuns(const Context& context, std::function<bool(uint32_t file)> is_wanted);

  Status Add(const RowPlace& place);
  // `keys` must be sorted.
  Status Find(std::span<const KeyHash> keys, const std::function<void(size_t key, const RowPlace&)>& visit);

  int64_t size() const;
  // Merges all, which drops all that is unwanted.
  Status Sweep();

 private:
  struct Run {
    std::shared_ptr<Descriptor> file;
    int64_t size = 0;
    int64_t block_size = 0;
    std::vector<uint64_t> block_starts;  // The high half of each block's first hash.

    Status Append(std::span<const RowPlace> places);
    Status Read(int64_t first, int64_t most, std::vector<RowPlace>& places) const;
  };

  Result<Run> NewRun(int64_t most_places) const;
  Status Flush();
  Status MergeLast(size_t count);

  std::string folder_;
  size_t most_buffered_;
  std::function<bool(uint32_t)> is_wanted_;
  std::vector<RowPlace> buffer_;
  std::vector<Run> runs_;  // Each less than half the size of the one before.
};

}  // namespace bergy
