#include "base/json_arrays.h"

#include <algorithm>

#include "base/text.h"

namespace bergy {
namespace {

// From an opening quote to the closing one, or to the end of the text.
size_t EndOfString(std::string_view text, size_t at) {
  while ((at = text.find('"', at + 1)) != std::string_view::npos) {
    size_t backslashes = 0;
    while (text[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

// From an array's opening bracket to what closes it, or to the end of the text.
size_t SplitArray(std::string_view text, size_t at, std::vector<std::string_view>& items) {
  size_t start = ++at;
  for (int64_t depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = EndOfString(text, at);
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && depth-- == 0) {
      const std::string_view last = Trim(text.substr(start, at - start));
      if (!last.empty() || !items.empty()) items.push_back(last);
      return at;
    } else if (c == ',' && depth == 0) {
      items.push_back(Trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  return text.size();
}

}  // namespace

CutJson CutOutArrays(std::string_view object, std::span<const std::string_view> keys) {
  CutJson cut;
  std::string_view last_string;
  size_t copied = 0;
  int64_t depth = 0;
  for (size_t at = 0; at < object.size(); ++at) {
    const char c = object[at];
    if (c == '"') {
      const size_t start = at + 1;
      at = EndOfString(object, at);
      last_string = object.substr(start, at - start);
    } else if (c == '[' && depth == 1 && std::ranges::contains(keys, last_string) &&
               !cut.items.contains(last_string)) {
      cut.rest += object.substr(copied, at + 1 - copied);
      copied = at = SplitArray(object, at, cut.items[last_string]);
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  cut.rest += object.substr(copied);
  return cut;
}

}  // namespace bergy
