#include "load/local_formats.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "schema/calendar.h"
#include "schema/number_text.h"

namespace bergy {
namespace {

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(prefix.size());
  return has_it;
}

std::string_view TakeWhile(std::string_view& text, bool (*belongs)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<std::string> NumberWith(std::string_view text, char mark, std::string_view grouping) {
  std::string plain = TakePrefix(text, "-") || TakePrefix(text, "\u2212") ? "-" : "";
  const std::string_view first = TakeWhile(text, IsDigit);
  plain += first;
  // Telephone numbers have plain spaces too, but no decimals.
  const std::array<std::string_view, 6> separators = {grouping, "'",      "\u2019",
                                                      "\u00A0", "\u202F", text.contains(mark) ? " " : "'"};
  const auto* const separator =
      std::ranges::find_if(separators, [&](auto each) { return text.starts_with(each); });
  while (separator != separators.end() && TakePrefix(text, *separator)) {
    const std::string_view group = TakeWhile(text, IsDigit);
    if (group.size() != 3 || first.empty() || first.size() > 3 || first[0] == '0') return std::nullopt;
    plain += group;
  }
  if (text.contains(grouping)) return std::nullopt;
  if (TakePrefix(text, {&mark, 1})) plain += '.';
  plain += text;
  return !plain.ends_with('.') && ScanNumber(plain) ? std::optional(plain) : std::nullopt;
}

// From 1, by its whole name or its first three or four letters; 0 if it is none of them.
template <size_t kCount>
int PlaceAmong(std::string_view word, const std::array<std::string_view, kCount>& names) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return word.size() >= 3 && (word[0] | 0x20) == name[0] &&
           EqualsIgnoreCase(word, word.size() > 4 ? name : name.substr(0, word.size()));
  });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

int MonthNamed(std::string_view word) {
  return PlaceAmong(
      word, std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                             "august", "september", "october", "november", "december"}));
}

bool IsWeekday(std::string_view word) {
  return PlaceAmong(word, std::to_array<std::string_view>({"monday", "tuesday", "wednesday", "thursday",
                                                           "friday", "saturday", "sunday"})) > 0;
}

// What follows a date as ISO has it, by a clock of 24 hours.
std::optional<std::string> ClockOf(std::string_view text) {
  if (text.empty()) return "";
  TakePrefix(text, ",");
  if (!TakePrefix(text, " ") && !TakePrefix(text, "T")) return std::nullopt;
  text = Trim(text);
  const std::string half = Lower(text.substr(std::max<size_t>(text.size(), 2) - 2));
  if (half != "am" && half != "pm") return std::format(" {}", text);
  text = Trim(text.substr(0, text.size() - 2));
  if (text.ends_with("\u202F")) text.remove_suffix(std::string_view("\u202F").size());
  const int hour = ParseNumber<int>(TakeWhile(text, IsDigit)).value_or(0);
  if (hour < 1 || hour > 12) return std::nullopt;
  return std::format(" {}{}", (hour % 12) + (half == "pm" ? 12 : 0), text.empty() ? ":00" : text);
}

std::optional<std::string> IsoDate(std::string_view year, std::string_view month, std::string_view day,
                                   const std::string& clock) {
  if (year.size() != 2 && year.size() != 4) return std::nullopt;
  const std::string_view century = year < "69" ? "20" : "19";
  const std::string number = MonthNamed(month) > 0 ? std::to_string(MonthNamed(month)) : std::string(month);
  std::string iso =
      std::format("{}{}-{:0>2}-{:0>2}{}", year.size() == 2 ? century : "", year, number, day, clock);
  return day.size() <= 2 && ParseDateTime(iso) ? std::optional(std::move(iso)) : std::nullopt;
}

bool IsDateSeparator(char c) { return std::string_view("/.-, ").contains(c); }

}  // namespace

NumberReadings ReadLocalNumber(std::string_view text) {
  return {NumberWith(text, '.', ","), NumberWith(text, ',', ".")};
}

DateReadings ReadLocalDate(std::string_view text) {
  constexpr size_t kLongestDate = 64;
  if (text.size() < 6 || text.size() > kLongestDate || std::ranges::none_of(text, IsDigit)) return {};
  if (std::string_view rest = text;
      IsWeekday(TakeWhile(rest, IsLetter)) && !TakeWhile(rest, IsDateSeparator).empty())
    text = rest;
  std::array<std::string_view, 3> parts;
  std::array<std::string_view, 2> gaps;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) gaps[i - 1] = TakeWhile(text, IsDateSeparator);
    parts[i] = TakeWhile(text, !text.empty() && IsLetter(text[0]) ? IsLetter : IsDigit);
    if (parts[i].empty() || (i > 0 && gaps[i - 1].empty())) return {};
    if (IsLetter(parts[i][0]) && MonthNamed(parts[i]) == 0) return {};
  }
  const bool has_name = std::ranges::any_of(parts, MonthNamed);
  const std::optional<std::string> clock = ClockOf(text);
  if (!clock || (!has_name && (gaps[0] != gaps[1] || gaps[0].size() > 1 || gaps[0] == "," || gaps[0] == " ")))
    return {};
  DateReadings readings{IsoDate(parts[2], parts[1], parts[0], *clock),
                        IsoDate(parts[2], parts[0], parts[1], *clock),
                        IsoDate(parts[0], parts[1], parts[2], *clock), !has_name && gaps[0] == ".",
                        parts[0].size() != 4 && parts[2].size() != 4};
  if ((has_name || parts[0].size() == 4) && !readings.has_short_year && !readings.Any().empty())
    readings.day_first = readings.month_first = readings.year_first = readings.Any();
  return readings;
}

std::string DateReadings::Any() const {
  return has_dots && has_short_year ? "" : day_first.value_or(month_first.value_or(year_first.value_or("")));
}

}  // namespace bergy
