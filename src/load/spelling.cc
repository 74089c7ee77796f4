#include "load/spelling.h"

#include <algorithm>

#include "base/text.h"
#include "load/local_formats.h"
#include "schema/convert.h"

namespace bergy {
namespace {

using Respelt = Result<std::optional<std::string>>;

// As accountants write negative amounts: (12.50) or 12.50-.
std::string WithSignInFront(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')'))
    return std::format("-{}", text.substr(1, text.size() - 2));
  return text.ends_with('-') ? std::format("-{}", text.substr(0, text.size() - 1)) : std::string(text);
}

// Excel shows a whole number of twelve digits or more as 1.23457E+15, and saves what it shows.
bool IsCutBySpreadsheet(std::string_view text) {
  const size_t exponent = text.find("E+");
  return exponent <= std::string_view("1.23457").size() && ParseNumber<int>(text.substr(exponent + 2)) >= 11;
}

// 192.168.100.200 is seldom a number.
bool IsLikeAddress(std::string_view text) {
  return std::ranges::count(text, '.') == 3 && !text.contains(',');
}

Status CheckOneOf(std::string_view option, const std::string& given, const std::vector<std::string>& words) {
  if (given.empty() || std::ranges::contains(words, given)) return {};
  return Invalid("the {} must be one of {}, not {}", option, Join(words, ", "), Excerpt(given));
}

}  // namespace

unsigned SpellingClues::ClueIn(std::string_view text) {
  if (std::ranges::all_of(text, IsDigit)) return 0;
  const auto [with_point, with_comma] = ReadLocalNumber(WithSignInFront(text));
  if (with_point && with_comma) return 0;
  if (with_point) return text.contains('.') || text.contains(',') ? kPoint : 0;
  if (with_comma) return IsLikeAddress(text) ? 0 : kComma;
  const DateReadings date = ReadLocalDate(text);
  if (date.Any().empty()) return kWords;
  if (date.has_short_year || (date.has_dots && date.day_first) ||
      date.day_first.has_value() == date.month_first.has_value())
    return 0;
  return date.day_first ? kDayFirst : kMonthFirst;
}

void SpellingClues::See(std::string_view column, std::string_view text) {
  auto found = by_column_.find(column);
  if (found == by_column_.end()) found = by_column_.emplace(column, 0).first;
  found->second |= ClueIn(Trim(text));
}

unsigned SpellingClues::Own(std::string_view column) const {
  const auto own = by_column_.find(column);
  return own == by_column_.end() ? 0 : own->second;
}

std::optional<bool> SpellingClues::Choose(std::string_view column, unsigned yes, unsigned no) const {
  unsigned clues = Own(column) & (yes | no);
  if (clues == 0) {
    for (const auto& [name, each] : by_column_) clues |= (each & kWords) != 0 ? 0 : each & (yes | no);
  }
  return clues == yes || clues == no ? std::optional(clues == yes) : std::nullopt;
}

Result<const SpellingClues*> Spelling::Clues() const {
  return clues_.Get([&] { return survey_ ? survey_() : SpellingClues(); });
}

// Where commas part the cells, no decimal comma is expected, and 1.234 needs no second look.
bool Spelling::IsPlainNumber(std::string_view text) const {
  const bool trusts_points =
      options_.decimal_mark.empty() ? delimiter_ == ',' : options_.decimal_mark == "point";
  if (text.starts_with('-')) text.remove_prefix(1);
  return std::ranges::all_of(text, [&](char c) { return IsDigit(c) || (c == '.' && trusts_points); });
}

Respelt Spelling::Number(std::string_view column, std::string_view text) const {
  const auto [with_point, with_comma] = ReadLocalNumber(text);
  if (with_point == with_comma) return with_point;
  if (!options_.decimal_mark.empty()) {
    const std::optional<std::string>& chosen = options_.decimal_mark == "comma" ? with_comma : with_point;
    if (chosen) return chosen;
    return Invalid("{} is not a number with a decimal {}", Excerpt(text), options_.decimal_mark);
  }
  if (!with_comma || (delimiter_ == ',' && with_point == text)) return with_point;
  if (!with_point && delimiter_ != ',' && text.contains(',')) return with_comma;
  const std::optional<bool> has_comma = TRY(Clues())->HasDecimalComma(column);
  if (has_comma == true && delimiter_ != ',' && !IsLikeAddress(text)) return with_comma;
  if (!with_point) return Invalid("{} is a number only with --decimal comma", Excerpt(text));
  if (has_comma == false || (with_point == text && delimiter_ != ';' && !has_comma)) return with_point;
  return Invalid("{} is ambiguous: it is {} with --decimal point, and {} with --decimal comma", Excerpt(text),
                 *with_point, *with_comma);
}

Respelt Spelling::Date(std::string_view column, std::string_view text) const {
  const DateReadings date = ReadLocalDate(text);
  if (!date.day_first && !date.month_first && !date.year_first) return std::nullopt;
  if (const std::string& order = options_.date_order; !order.empty()) {
    std::optional<std::string> chosen = order == "dmy" ? date.day_first : date.month_first;
    if (order == "ymd") chosen = date.year_first;
    if (chosen) return chosen;
    return Invalid("{} is not a date in the order {}", Excerpt(text), order);
  }
  if (date.has_short_year) {
    return Invalid(
        "{} is ambiguous, since its year has two digits; --date-order dmy, mdy or ymd reads it as one "
        "from 1969 to 2068",
        Excerpt(text));
  }
  if (date.day_first == date.month_first) return date.Any();
  const SpellingClues& clues = *TRY(Clues());
  if (clues.HasBothOrders(column))
    return Invalid(
        "{} is among dates of which some have the day first, and some the month; --date-order says which are "
        "right",
        Excerpt(text));
  if (date.has_dots && date.day_first && !clues.HasOwnMonthFirst(column)) return date.day_first;
  if (!date.day_first || !date.month_first) return date.Any();
  if (const std::optional<bool> has_day_first = clues.HasDayFirst(column))
    return *has_day_first ? date.day_first : date.month_first;
  return Invalid("{} is ambiguous: it is {} with --date-order dmy, and {} with --date-order mdy",
                 Excerpt(text), *date.day_first, *date.month_first);
}

Respelt Spelling::CountedTime(std::string_view text, const Type& type) const {
  if (options_.epoch_unit.empty() && type.id == TypeId::kDate && text.size() == 8) {
    std::string iso = std::format("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6));
    if (ParseDateTime(iso)) return iso;
  }
  if (options_.epoch_unit.empty()) {
    return Invalid(
        "{} is a number, not a {}; if it counts from 1970, give its unit with --epoch s, ms, us or ns",
        Excerpt(text), ToString(type));
  }
  const std::map<std::string_view, int> digits_to_nanos = {{"s", 9}, {"ms", 6}, {"us", 3}, {"ns", 0}};
  const Type scaled = DecimalType(kMaxDecimalPrecision, digits_to_nanos.at(options_.epoch_unit));
  const Int128 nanos = std::get<Int128>(TRY(ParseValue(text, scaled)));
  const bool has_nanos = nanos % 1000 != 0;
  const Int128 ticks = has_nanos ? nanos : nanos / 1000;
  const std::string iso =
      FormatValue(static_cast<int64_t>(ticks), {has_nanos ? TypeId::kTimestampTzNs : TypeId::kTimestampTz});
  // A year of five digits means the wrong unit.
  if (static_cast<int64_t>(ticks) != ticks || !IsDigit(iso[0]))
    return Invalid("{} is no time from year 0 to 9999 with --epoch {}", Excerpt(text), options_.epoch_unit);
  return iso;
}

Respelt Spelling::Plain(std::string_view column, std::string_view text, const Type& type) const {
  text = Trim(text);
  if (IsNumber(type.id)) {
    if (IsPlainNumber(text)) return std::nullopt;
    if (IsExactNumber(type.id) && type.scale == 0 && IsCutBySpreadsheet(text))
      return Invalid("{} is what a spreadsheet leaves of a long number; save the column as text there",
                     Excerpt(text));
    return Number(column, WithSignInFront(text));
  }
  const bool is_iso = text.size() > 4 && text[4] == '-' && std::ranges::all_of(text.substr(0, 4), IsDigit) &&
                      Lower(text.substr(text.size() - 1)) != "m";
  if (!IsDateOrTimestamp(type.id) || is_iso) return std::nullopt;
  return ScanNumber(text) ? CountedTime(text, type) : Date(column, text);
}

std::optional<std::string> Spelling::PlainForGuess(std::string_view column, std::string_view text) const {
  text = Trim(text);
  if (IsPlainNumber(text) || IsLetter(text[0])) return std::nullopt;
  if (!options_.date_order.empty() && ReadLocalDate(text).has_short_year)
    return Date(column, text).value_or(std::nullopt);
  if (text[0] == '0' && IsDigit(text[1])) return std::nullopt;
  const Respelt number = Number(column, text);
  return number ? *number : ReadLocalNumber(text).with_point;
}

Status CheckSpellingOptions(const LoadOptions& options) {
  TRY(CheckOneOf("decimal mark", options.decimal_mark, {"point", "comma"}));
  TRY(CheckOneOf("date order", options.date_order, {"dmy", "mdy", "ymd"}));
  return CheckOneOf("epoch unit", options.epoch_unit, {"s", "ms", "us", "ns"});
}

}  // namespace bergy
