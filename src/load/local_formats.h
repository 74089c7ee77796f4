// The ways in which people write numbers and dates, and what each could mean.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bergy {

// The plain number that a text is under each decimal mark, if it is one. The other mark groups thousands.
struct NumberReadings {
  std::optional<std::string> with_point;
  std::optional<std::string> with_comma;
};
NumberReadings ReadLocalNumber(std::string_view text);

// The ISO date, with any time after it, that a text is in each order. One with a month's name, or with a
// whole year first, is the same in all.
struct DateReadings {
  std::optional<std::string> day_first;
  std::optional<std::string> month_first;
  std::optional<std::string> year_first;
  bool has_dots = false;
  bool has_short_year = false;

  // Empty unless the text is surely some date. 1.2.24 may as well be a version.
  std::string Any() const;
};
DateReadings ReadLocalDate(std::string_view text);

}  // namespace bergy
