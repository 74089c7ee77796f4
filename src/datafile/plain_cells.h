// The values of a flat Parquet column: 32- and 64-bit integers, floats, doubles and std::string_view. Their
// plain encoding, their bounds, and a dictionary of them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"

namespace bergy {

template <typename Cell>
inline constexpr bool kIsText = std::is_same_v<Cell, std::string_view>;

template <typename Number>
std::string_view BytesOfNumbers(std::span<const Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

template <typename Cell>
void AppendPlain(std::string& out, std::span<const Cell> cells) {
  if constexpr (kIsText<Cell>) {
    size_t size = out.size();
    for (const Cell& text : cells) size += sizeof(uint32_t) + text.size();
    out.resize_and_overwrite(size, [&, start = out.size()](char* bytes, size_t) {
      bytes += start;
      for (const Cell& text : cells) {
        const auto length = static_cast<uint32_t>(text.size());
        std::memcpy(bytes, &length, sizeof length);
        bytes = std::ranges::copy(text, bytes + sizeof length).out;
      }
      return size;
    });
  } else {
    out += BytesOfNumbers(cells);
  }
}

// The least and greatest of the cells that are not NaN.
template <typename Cell>
class CellBounds {
 public:
  void Add(std::span<const Cell> cells) {
    if constexpr (std::is_floating_point_v<Cell>) {
      while (!cells.empty() && std::isnan(cells[0])) cells = cells.subspan(1);
    }
    if (cells.empty()) return;
    Cell least = bounds_ ? Cell(bounds_->first) : cells[0];
    Cell greatest = bounds_ ? Cell(bounds_->second) : cells[0];
    for (const Cell& cell : cells) {
      least = IsLess(cell, least) ? cell : least;
      greatest = IsLess(greatest, cell) ? cell : greatest;
    }
    bounds_ = std::pair(Kept(least), Kept(greatest));
  }
  void Add(const CellBounds& more) {
    if (more.bounds_) Add(std::array<Cell, 2>{more.bounds_->first, more.bounds_->second});
  }

  // As Parquet's statistics have them, where a bound of zero is the one further out.
  std::optional<std::pair<std::string, std::string>> Encoded() const {
    if constexpr (kIsText<Cell>) {
      return bounds_;
    } else {
      if (!bounds_) return std::nullopt;
      const Cell least = bounds_->first == 0 ? -Cell{} : bounds_->first;
      const Cell greatest = bounds_->second == 0 ? Cell{} : bounds_->second;
      return std::pair(std::string(BytesOfNumbers(std::span(&least, 1))),
                       std::string(BytesOfNumbers(std::span(&greatest, 1))));
    }
  }

 private:
  using Kept = std::conditional_t<kIsText<Cell>, std::string, Cell>;

  static bool IsLess(const Cell& a, const Cell& b) {
    // Most strings differ at once.
    if constexpr (kIsText<Cell>) {
      if (!a.empty() && !b.empty() && a[0] != b[0])
        return static_cast<uint8_t>(a[0]) < static_cast<uint8_t>(b[0]);
    }
    return a < b;
  }

  std::optional<std::pair<Kept, Kept>> bounds_;
};

// Numbers cells in the order in which they first come. Floats are told apart by their bits.
template <typename Cell>
class CellDictionary {
 public:
  size_t size() const { return size_; }
  const std::string& plain() const { return plain_; }
  size_t memory() const { return plain_.capacity() + (slots_.size() * sizeof(Slot)); }

  // Writes an index for each cell. Those that are new to the page are added to `firsts`.
  void Encode(std::span<const Cell> cells, uint32_t* indices, std::vector<Cell>& firsts) {
    for (const Cell& cell : cells) {
      const uint64_t key = KeyOf(cell);
      size_t at = HomeOf(key);
      while (slots_[at].index != kFree && !Holds(slots_[at], key, cell)) at = (at + 1) & (slots_.size() - 1);
      Slot& slot = slots_[at];
      if (slot.page != page_) [[unlikely]] {
        slot.page = page_;
        firsts.push_back(cell);
        if (slot.index == kFree) {
          *indices++ = Insert(slot, key, cell);
          continue;
        }
      }
      *indices++ = slot.index;
    }
  }
  void EndPage() { ++page_; }

  std::string_view PlainAt(uint32_t index) const {
    if constexpr (kIsText<Cell>)
      return std::string_view(plain_).substr(starts_[index], starts_[index + 1] - starts_[index]);
    return std::string_view(plain_).substr(index * sizeof(Cell), sizeof(Cell));
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  static constexpr unsigned kFirstBits = 8;

  struct Slot {
    uint64_t key = 0;
    uint32_t index = kFree;
    uint32_t page = 0;  // The last that has it.
  };

  // The whole of a number or a short string, and else a hash with its lowest bit set.
  static uint64_t KeyOf(const Cell& cell) {
    uint64_t key = 0;
    if constexpr (kIsText<Cell>) {
      if (cell.size() >= sizeof key) return Checksum(cell) | 1U;
      for (const char c : cell) key = (key << 8U) | static_cast<uint8_t>(c);
      return (key << 8U) | (cell.size() << 1U);
    } else {
      std::memcpy(&key, &cell, sizeof cell);
      return key;
    }
  }

  size_t HomeOf(uint64_t key) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    return ((key ^ (key >> 32U)) * kGoldenRatio) >> shift_;
  }

  bool Holds(const Slot& slot, uint64_t key, const Cell& cell) const {
    if constexpr (kIsText<Cell>) {
      if (slot.key == key && key % 2 == 1) return PlainAt(slot.index).substr(sizeof(uint32_t)) == cell;
    }
    return slot.key == key;
  }

  uint32_t Insert(Slot& slot, uint64_t key, const Cell& cell) {
    slot.key = key;
    slot.index = size_;
    AppendPlain(plain_, std::span(&cell, 1));
    if constexpr (kIsText<Cell>) starts_.push_back(plain_.size());
    // A small table is kept nearly empty, since each collision is a branch that cannot be foreseen.
    if (++size_ * (slots_.size() < 4096 ? 16 : 2) > slots_.size()) Grow();
    return size_ - 1;
  }

  void Grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
    --shift_;
    for (const Slot& slot : old) {
      if (slot.index == kFree) continue;
      size_t at = HomeOf(slot.key);
      while (slots_[at].index != kFree) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << kFirstBits);
  unsigned shift_ = 64 - kFirstBits;
  size_t size_ = 0;
  uint32_t page_ = 1;
  std::string plain_;
  std::vector<size_t> starts_ = {0};  // Of each string there, and the end.
};

}  // namespace bergy
