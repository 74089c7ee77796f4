// The id of a new schema, spec, sort order or view version.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace bergy {

// One above the highest. Should a writer have taken the very last number, the lowest that is free.
template <typename Item>
int NextIdAmong(const std::vector<Item>& items, int first_id) {
  const int highest = items.empty() ? first_id - 1 : std::ranges::max_element(items, {}, &Item::id)->id;
  int id = highest == INT32_MAX ? first_id : std::max(highest + 1, first_id);
  while (std::ranges::contains(items, id, &Item::id)) ++id;
  return id;
}

}  // namespace bergy
