#include "scan/key_table.h"

#include <bit>
#include <cstring>
#include "base/hash.h"

namespace bergy {
namespace {

constexpr uint64_t kOffsetMask = (uint64_t{1} << 40U) - 1;
constexpr size_t kEntryHeadBytes = sizeof(int64_t) + sizeof(uint32_t);

struct KeyEntry {
  int64_t number = 0;
  std::string_view key;
  std::string_view whole;
};

KeyEntry EntryAt(std::string_view entries, size_t offset) {
  KeyEntry entry;
  uint32_t length = 0;
  std::memcpy(&entry.number, &entries[offset], sizeof entry.number);
  std::memcpy(&length, &entries[offset + sizeof entry.number], sizeof length);
  entry.whole = entries.substr(offset, kEntryHeadBytes + length);
  entry.key = entry.whole.substr(kEntryHeadBytes);
  return entry;
}

// Grows with the hash, so that entries in the order of their hashes are in the order of their buckets.
size_t BucketOfHash(uint64_t hash, size_t buckets) { return ((hash >> 32U) * buckets) >> 32U; }

// Five bits of one word of a bloom filter.
uint64_t FilterBits(uint64_t hash) {
  uint64_t bits = 0;
  for (unsigned shift = 0; shift < 30; shift += 6) bits |= uint64_t{1} << ((hash >> shift) & 63U);
  return bits;
}

}  // namespace

// A table that grows holds its old and its new memory for a moment, hence the small share.
KeyTableSpace::KeyTableSpace(const Context& context)
    : folder_(context.spill_folder),
      filling_bytes_(context.WorkingMemory() / 12 / context.threads),
      bytes_left_(context.WorkingMemory() / 6) {}

bool KeyTableSpace::Keep(int64_t bytes) {
  if (bytes_left_.fetch_sub(bytes) >= bytes) return true;
  bytes_left_ += bytes;
  return false;
}

Result<int64_t> KeyTableSpace::Append(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (!file_) file_.emplace(TRY(Descriptor::Temporary(folder_)));
  TRY(file_->WriteAt(file_size_, bytes));
  return std::exchange(file_size_, file_size_ + std::ssize(bytes));
}

size_t KeyTable::SlotOf(std::string_view key, uint64_t hash) const {
  for (size_t at = hash & (slots_.size() - 1);; at = (at + 1) & (slots_.size() - 1)) {
    const uint64_t slot = slots_[at];
    if (slot == 0 || ((slot ^ hash) <= kOffsetMask && EntryAt(entries_, (slot & kOffsetMask) - 1).key == key))
      return at;
  }
}

void KeyTable::Grow() {
  slots_.assign(std::max<size_t>(2 * slots_.size(), 16), 0);
  for (size_t offset = 0; offset < entries_.size();) {
    const KeyEntry entry = EntryAt(entries_, offset);
    const uint64_t hash = Checksum(entry.key);
    slots_[SlotOf(entry.key, hash)] = (hash & ~kOffsetMask) | (offset + 1);
    offset += entry.whole.size();
  }
}

bool KeyTable::FitsInMemory() {
  const int64_t wanted = 2 * (memory() - space_.filling_bytes_);  // With room to grow.
  if (wanted > borrowed_ && space_.Keep(wanted - borrowed_)) borrowed_ = wanted;
  return wanted <= borrowed_;
}

Status KeyTable::Raise(std::string_view key, int64_t number) {
  if (!FitsInMemory()) TRY(Spill());
  if (2 * count_ >= slots_.size()) Grow();
  const uint64_t hash = Checksum(key);
  uint64_t& slot = slots_[SlotOf(key, hash)];
  if (slot != 0) {
    const size_t offset = (slot & kOffsetMask) - 1;
    if (number > EntryAt(entries_, offset).number) std::memcpy(&entries_[offset], &number, sizeof number);
    return {};
  }
  slot = (hash & ~kOffsetMask) | (entries_.size() + 1);
  const auto length = static_cast<uint32_t>(key.size());
  entries_.append(reinterpret_cast<const char*>(&number), sizeof number)
      .append(reinterpret_cast<const char*>(&length), sizeof length)
      .append(key);
  ++count_;
  return {};
}

Status KeyTable::Finish() {
  Repay();
  return count_ == 0 || (runs_.empty() && space_.Keep(memory())) ? Status() : Spill();
}

Status KeyTable::Spill() {
  constexpr size_t kEntriesPerBucket = 64;
  constexpr size_t kEntriesPerFilterWord = 5;
  Repay();
  Run& run = runs_.emplace_back();
  const size_t words = (count_ / kEntriesPerFilterWord) + 1;
  if (space_.Keep(static_cast<int64_t>(words * sizeof(uint64_t)))) run.filter.resize(words);
  std::erase(slots_, 0);
  std::ranges::sort(slots_);
  // A slot has only the top bits of the hash, so those alone choose the bucket.
  const size_t buckets = (count_ / kEntriesPerBucket) + 1;
  std::string sorted;
  sorted.reserve(entries_.size());
  for (const uint64_t slot : slots_) {
    const KeyEntry entry = EntryAt(entries_, (slot & kOffsetMask) - 1);
    const uint64_t hash = Checksum(entry.key);
    if (!run.filter.empty()) run.filter[BucketOfHash(hash, words)] |= FilterBits(hash);
    run.bucket_offsets.resize(BucketOfHash(hash & ~kOffsetMask, buckets) + 1, std::ssize(sorted));
    sorted += entry.whole;
  }
  run.bucket_offsets.resize(buckets + 1, std::ssize(sorted));
  const int64_t start = TRY(space_.Append(sorted));
  for (int64_t& offset : run.bucket_offsets) offset += start;
  std::string().swap(entries_);
  std::vector<uint64_t>().swap(slots_);
  count_ = 0;
  return {};
}

Result<int64_t> KeyTable::Find(std::string_view key) const { return Find(key, Checksum(key)); }

Result<std::vector<int64_t>> KeyTable::FindEach(std::span<const std::string> keys) const {
  std::vector<uint64_t> hashes(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    hashes[i] = Checksum(keys[i]);
    if (!slots_.empty()) __builtin_prefetch(&slots_[hashes[i] & (slots_.size() - 1)]);
  }
  std::vector<int64_t> numbers(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) numbers[i] = TRY(Find(keys[i], hashes[i]));
  return numbers;
}

Result<int64_t> KeyTable::Find(std::string_view key, uint64_t hash) const {
  const uint64_t slot = slots_.empty() ? 0 : slots_[SlotOf(key, hash)];
  int64_t number = slot == 0 ? kAbsent : EntryAt(entries_, (slot & kOffsetMask) - 1).number;
  for (const Run& run : runs_) {
    if (!run.filter.empty() && (~run.filter[BucketOfHash(hash, run.filter.size())] & FilterBits(hash)) != 0)
      continue;
    number = std::max(number, TRY(FindIn(run, key, hash)));
  }
  return number;
}

Result<int64_t> KeyTable::FindIn(const Run& run, std::string_view key, uint64_t hash) const {
  const size_t bucket = BucketOfHash(hash & ~kOffsetMask, run.bucket_offsets.size() - 1);
  std::string entries(run.bucket_offsets[bucket + 1] - run.bucket_offsets[bucket], '\0');
  TRY(space_.file_->ReadAt(run.bucket_offsets[bucket], entries));
  for (size_t offset = 0; offset < entries.size();) {
    const KeyEntry entry = EntryAt(entries, offset);
    if (entry.key == key) return entry.number;
    offset += entry.whole.size();
  }
  return kAbsent;
}

}  // namespace bergy
