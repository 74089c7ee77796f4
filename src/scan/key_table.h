// A hash table from keys of any length to numbers, which goes to disk rather than outgrow its memory.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include "base/context.h"
#include "storage/descriptor.h"

namespace bergy {

// The memory and the temporary file that several tables share. Safe to use from several threads at once.
class KeyTableSpace {
 public:
  explicit KeyTableSpace(const Context& context);

 private:
  friend class KeyTable;
  // False, and nothing is taken, if there is not so much left.
  bool Keep(int64_t bytes);
  Result<int64_t> Append(std::string_view bytes);

  std::string folder_;
  int64_t filling_bytes_;            // For each table that is being filled.
  std::atomic<int64_t> bytes_left_;  // For those that are finished.
  std::mutex mutex_;
  std::optional<Descriptor> file_;
  int64_t file_size_ = 0;
};

// Is filled by one thread and finished; then any number may look keys up.
class KeyTable {
 public:
  static constexpr int64_t kAbsent = INT64_MIN;

  // The space must outlive the table.
  explicit KeyTable(KeyTableSpace& space) : space_(space) {}

  // A key keeps the greatest number that it is given.
  Status Raise(std::string_view key, int64_t number);
  Status Finish();

  Result<int64_t> Find(std::string_view key) const;
  // The same for some dozens of keys, whose waits for memory then overlap.
  Result<std::vector<int64_t>> FindEach(std::span<const std::string> keys) const;

 private:
  // Entries that went to disk together, in buckets by their hash.
  struct Run {
    std::vector<int64_t> bucket_offsets;  // With one more for the end.
    std::vector<uint64_t> filter;         // A bloom filter, if there was room for one.
  };

  // The slot that has the key, or the empty one where it belongs.
  size_t SlotOf(std::string_view key, uint64_t hash) const;
  void Grow();
  int64_t memory() const {
    return static_cast<int64_t>(entries_.capacity() + (slots_.size() * sizeof slots_[0]));
  }
  // Past its own share, a table borrows what finished ones have left, since disk is several times slower.
  bool FitsInMemory();
  void Repay() { space_.bytes_left_ += std::exchange(borrowed_, 0); }
  Status Spill();
  Result<int64_t> Find(std::string_view key, uint64_t hash) const;
  Result<int64_t> FindIn(const Run& run, std::string_view key, uint64_t hash) const;

  KeyTableSpace& space_;
  std::string entries_;          // Each is its number, its key's length, and its key.
  std::vector<uint64_t> slots_;  // Some bits of the hash above the entry's offset plus one; 0 if empty.
  size_t count_ = 0;
  int64_t borrowed_ = 0;
  std::vector<Run> runs_;
};

}  // namespace bergy
