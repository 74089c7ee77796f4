// The long arrays of a large JSON object, cut out so that their items can be parsed one at a time.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bergy {

struct CutJson {
  std::string rest;                                                 // The text with those arrays empty.
  std::map<std::string_view, std::vector<std::string_view>> items;  // By key. They point into the text.
};

// Checks nothing: whatever is wrong with the text is wrong with the rest or with an item. A key that is
// spelt with escapes is not recognized, and its array stays in the rest.
CutJson CutOutArrays(std::string_view object, std::span<const std::string_view> keys);

}  // namespace bergy
