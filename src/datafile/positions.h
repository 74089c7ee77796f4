// The positions of a data file's deleted rows, and the deletion vector that stores them.
#pragma once

#include <memory>
#include <vector>
#include "base/error.h"

namespace roaring::api {
struct roaring64_bitmap_s;
}

namespace bergy {

// Safe to read from several threads at once.
class Positions {
 public:
  Positions();

  // False if it was there already.
  bool Add(int64_t position);
  void AddAll(const Positions& others);

  int64_t count() const;
  bool Contains(int64_t position) const;
  // Those from `first` up to, but not including, `end`; at most `most` of them. In order.
  std::vector<int64_t> Between(int64_t first, int64_t end, size_t most = SIZE_MAX) const;

  // Roaring's portable form for 64 bits.
  static Result<Positions> FromRoaring(std::string_view bytes);
  // A deletion-vector-v1 blob: that, with a length and a magic number before it and a CRC after.
  static Result<Positions> FromDeletionVector(std::string_view blob);
  // Makes the bitmap smaller first.
  std::string ToDeletionVector();

 private:
  std::unique_ptr<roaring::api::roaring64_bitmap_s, void (*)(roaring::api::roaring64_bitmap_s*)> bitmap_;
};

}  // namespace bergy
