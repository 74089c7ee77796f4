// Fuzz targets. `make fuzz` mutates their seeds; `make test` checks that each still takes its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace bergy {

struct FuzzTarget {
  std::string_view name;
  // May refuse its input. A crash, an exception and an error of kind kInternal are faults.
  Status (*run)(std::string_view input);
  std::vector<std::string> (*seeds)();
};

std::vector<FuzzTarget> FileTargets();
std::vector<FuzzTarget> TextTargets();
std::vector<FuzzTarget> WarehouseTargets();

inline std::vector<FuzzTarget> AllFuzzTargets() {
  std::vector<FuzzTarget> all = FileTargets();
  all.append_range(TextTargets());
  all.append_range(WarehouseTargets());
  return all;
}

// For steps that are each worth running, whatever became of those before.
class Outcomes {
 public:
  template <typename T>
  void Add(const Result<T>& result) {
    if (!result && (worst_ || result.error().kind == ErrorKind::kInternal)) worst_ = Failure(result.error());
  }
  Status worst() const { return worst_; }

 private:
  Status worst_;
};

}  // namespace bergy
