// An estimate of how many distinct values there are, in Apache DataSketches' form.
#pragma once

#include <set>
#include "base/error.h"

namespace bergy {

class ThetaSketch {
 public:
  // As there, no bytes count for nothing.
  void Add(std::string_view bytes);
  int64_t Estimate() const;
  // Compact and ordered, with the default seed.
  std::string Serialize() const;

 private:
  std::set<int64_t> hashes_;   // The least.
  int64_t theta_ = INT64_MAX;  // All hashes below this are kept.
};

}  // namespace bergy
