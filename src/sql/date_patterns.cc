#include "sql/date_patterns.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace bergy {

Result<std::string> DuckDateFormat(std::string_view pattern, PatternUse use) {
  static constexpr auto kLetters = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"yyyy", "%Y"}, {"yy", "%y"},   {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"},
       {"M", "%-m"},   {"dd", "%d"},   {"d", "%-d"},   {"HH", "%H"},  {"H", "%-H"},
       {"hh", "%I"},   {"h", "%-I"},   {"mm", "%M"},   {"m", "%-M"},  {"ss", "%S"},
       {"s", "%-S"},   {"EEEE", "%A"}, {"EEE", "%a"},  {"E", "%a"},   {"SSSSSS", "%f"},
       {"SSS", "%g"},  {"a", "%p"},    {"DDD", "%j"},  {"D", "%-j"},  {"%", "%%"}});
  std::string format;
  for (bool quoted = false; !pattern.empty();) {
    const size_t length = IsLetter(pattern[0]) && !quoted ? pattern.find_first_not_of(pattern[0]) : 1;
    const std::string_view run = pattern.substr(0, pattern.starts_with("''") ? 2 : length);
    pattern.remove_prefix(run.size());
    const auto* const known = std::ranges::find(kLetters, run, [](const auto& pair) { return pair.first; });
    if (run == "'") {
      quoted = !quoted;
    } else if (known != kLetters.end() && (!quoted || run == "%")) {
      format += known->second;
    } else if ((IsLetter(run[0]) || run == "[") && !quoted) {
      return Unsupported("the pattern letters {} are not supported; use {}", run,
                         use == PatternUse::kParse ? "strptime" : "strftime");
    } else {
      format += run[0];
    }
  }
  return Quote(format, '\'');
}

}  // namespace bergy
