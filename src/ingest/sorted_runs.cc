#include "ingest/sorted_runs.h"

#include <algorithm>

#include "base/hash.h"
#include "base/world.h"

namespace bergy {
namespace {

constexpr int64_t kPlaceBytes = sizeof(RowPlace);

}  // namespace

KeyHash KeyHash::Of(std::string_view key) {
  static const std::pair<uint64_t, uint64_t> kSeeds(RandomPositive(), RandomPositive());
  return {Checksum(key, kSeeds.first), Checksum(key, kSeeds.second)};
}

Status SortedRuns::Run::Append(std::span<const RowPlace> places) {
  TRY(file->WriteAt(size * kPlaceBytes, {reinterpret_cast<const char*>(places.data()), places.size_bytes()}));
  for (const RowPlace& place : places) {
    if (size++ % block_size == 0) block_starts.push_back(place.key.high);
  }
  return {};
}

Status SortedRuns::Run::Read(int64_t first, int64_t most, std::vector<RowPlace>& places) const {
  places.resize(std::min(most, size - first));
  return file->ReadAt(first * kPlaceBytes,
                      {reinterpret_cast<char*>(places.data()), places.size() * kPlaceBytes});
}

SortedRuns::SortedRuns(const Context& context, std::function<bool(uint32_t file)> is_wanted)
    : folder_(context.spill_folder),
      most_buffered_(std::min<int64_t>(context.WorkingMemory() / 16, 64 << 20) / kPlaceBytes),
      is_wanted_(std::move(is_wanted)) {}

// The blocks of a huge run are larger, so that its memory is bounded too.
Result<SortedRuns::Run> SortedRuns::NewRun(int64_t most_places) const {
  return Run{.file = std::make_shared<Descriptor>(TRY(Descriptor::Temporary(folder_))),
             .block_size = std::max<int64_t>(64, most_places / static_cast<int64_t>(most_buffered_))};
}

Status SortedRuns::Add(const RowPlace& place) {
  buffer_.push_back(place);
  return buffer_.size() < most_buffered_ ? Status() : Flush();
}

int64_t SortedRuns::size() const {
  int64_t places = std::ssize(buffer_);
  for (const Run& run : runs_) places += run.size;
  return places;
}

Status SortedRuns::Flush() {
  if (buffer_.empty()) return {};
  std::ranges::sort(buffer_, {}, &RowPlace::key);
  Run run = TRY(NewRun(std::ssize(buffer_)));
  TRY(run.Append(buffer_));
  buffer_ = std::vector<RowPlace>();
  runs_.push_back(std::move(run));
  size_t count = 1;
  for (int64_t merged = runs_.back().size;
       count < runs_.size() && runs_[runs_.size() - count - 1].size <= 2 * merged;)
    merged += runs_[runs_.size() - ++count].size;
  return count > 1 ? MergeLast(count) : Status();
}

Status SortedRuns::Sweep() {
  TRY(Flush());
  return MergeLast(runs_.size());
}

Status SortedRuns::MergeLast(size_t count) {
  constexpr int64_t kPlacesAtOnce = 4096;
  struct Reader {
    const Run* run;
    int64_t next = 0;
    std::vector<RowPlace> places;

    const RowPlace& front() const { return places[next % kPlacesAtOnce]; }
  };
  std::vector<Reader> readers;
  int64_t total = 0;
  for (const Run& run : std::span(runs_).last(count)) {
    total += run.size;
    if (run.size > 0) TRY(run.Read(0, kPlacesAtOnce, readers.emplace_back(&run).places));
  }
  Run merged = TRY(NewRun(total));
  std::vector<RowPlace> out;
  while (!readers.empty()) {
    const auto least =
        std::ranges::min_element(readers, {}, [](const Reader& reader) { return reader.front().key; });
    if (is_wanted_(least->front().file)) out.push_back(least->front());
    if (++least->next == least->run->size) {
      readers.erase(least);
    } else if (least->next % kPlacesAtOnce == 0) {
      TRY(least->run->Read(least->next, kPlacesAtOnce, least->places));
    }
    if (out.size() < kPlacesAtOnce && !readers.empty()) continue;
    TRY(merged.Append(out));
    out.clear();
  }
  runs_.resize(runs_.size() - count);
  runs_.push_back(std::move(merged));
  return {};
}

Status SortedRuns::Find(std::span<const KeyHash> keys,
                        const std::function<void(size_t key, const RowPlace&)>& visit) {
  TRY(Flush());
  std::vector<RowPlace> block;
  for (const Run& run : runs_) {
    const std::vector<uint64_t>& starts = run.block_starts;
    int64_t loaded = -1;
    for (size_t i = 0; i < keys.size(); ++i) {
      // A key's places may start in the block before the first that starts with it.
      int64_t at = std::max<int64_t>(std::ranges::lower_bound(starts, keys[i].high) - starts.begin() - 1, 0);
      for (; at < std::ssize(starts) && starts[at] <= keys[i].high; ++at) {
        if (std::exchange(loaded, at) != at) TRY(run.Read(at * run.block_size, run.block_size, block));
        for (const RowPlace& place : std::ranges::equal_range(block, keys[i], {}, &RowPlace::key))
          visit(i, place);
      }
    }
  }
  return {};
}

}  // namespace bergy
