#include "schema/calendar.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/text.h"
#include "schema/value.h"

namespace bergy {
namespace {

// std::chrono's years end at 32767 and Iceberg's do not, but the calendar repeats every 400 years.
constexpr int64_t kYearsPerCycle = 400;
constexpr int64_t kDaysPerCycle = 146'097;

class DateTimeScanner {
 public:
  explicit DateTimeScanner(std::string_view text) : rest_(text) {}

  bool AtEnd() const { return rest_.empty(); }

  bool Take(std::string_view any_of) {
    if (rest_.empty() || !std::ranges::any_of(any_of, [&](char c) { return c == rest_[0]; })) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<int64_t> Date() {
    const int64_t sign = rest_.starts_with('-') ? -1 : 1;
    const int64_t year = Take("+-") ? Digits(4, 7) : Digits(4, 4);
    const std::string_view separator = rest_.starts_with('/') ? "/" : "-";
    const int64_t month = Take(separator) ? Digits(1, 2) : -1;
    const int64_t day = Take(separator) ? Digits(1, 2) : -1;
    if (year < 0 || month < 1 || month > 12 || day < 1) return std::nullopt;
    const CivilDate date{sign * year, static_cast<int>(month), static_cast<int>(day)};
    const int64_t days = DaysFromCivil(date);
    return day <= 28 || CivilFromDays(days) == date ? std::optional(days) : std::nullopt;
  }

  std::optional<int64_t> Time(bool& finer_than_nanos) {
    const int64_t hour = Digits(1, 2);
    const int64_t minute = Take(":") ? Digits(2, 2) : -1;
    const bool has_seconds = Take(":");
    const int64_t second = has_seconds ? Digits(2, 2) : 0;
    if (std::min({hour, minute, second}) < 0 || hour > 23 || minute > 59 || second > 59) return std::nullopt;
    int64_t nanos = ((hour * 3600) + (minute * 60) + second) * 1'000'000'000;
    if (!has_seconds || !Take(".,")) return nanos;
    if (rest_.empty() || !IsDigit(rest_[0])) return std::nullopt;
    for (int64_t worth = 100'000'000; !rest_.empty() && IsDigit(rest_[0]); worth /= 10) {
      const int64_t digit = Digits(1, 1);
      nanos += digit * worth;
      finer_than_nanos |= worth == 0 && digit != 0;
    }
    return nanos;
  }

  std::optional<int64_t> Offset() {
    Take(" ");
    if (EqualsIgnoreCase(rest_, "Z") || EqualsIgnoreCase(rest_, "UTC") || EqualsIgnoreCase(rest_, "GMT")) {
      rest_ = {};
      return 0;
    }
    const int64_t sign = rest_.starts_with('-') ? -1 : 1;
    const int64_t hours = Take("+-") ? Digits(1, 2) : -1;
    const int64_t minutes = Take(":") || !AtEnd() ? Digits(2, 2) : 0;
    const int64_t seconds = Take(":") ? Digits(2, 2) : 0;
    if (std::min({hours, minutes, seconds}) < 0 || hours > 18 || minutes > 59 || seconds > 59)
      return std::nullopt;
    return sign * ((hours * 3600) + (minutes * 60) + seconds);
  }

 private:
  // -1 if there are too few.
  int64_t Digits(size_t least, size_t most) {
    int64_t number = 0;
    size_t count = 0;
    for (; count < std::min(most, rest_.size()) && IsDigit(rest_[count]); ++count) {
      number = (number * 10) + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    return count < least ? -1 : number;
  }

  std::string_view rest_;
};

// Zone rules say nothing of far years, and the library's arithmetic overflows there.
std::chrono::seconds WithinZoneRules(int64_t seconds) {
  return std::chrono::seconds(std::clamp<int64_t>(seconds, -60'000'000'000, 250'000'000'000));
}

void AppendPadded(std::string& text, int64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  text.append(width - std::min(width, digits.size()), '0').append(digits);
}

}  // namespace

int64_t DaysFromCivil(CivilDate date) {
  namespace chrono = std::chrono;
  const auto year_in_cycle = static_cast<int>(FloorMod(date.year, kYearsPerCycle));
  const chrono::sys_days first_of_month = chrono::year(year_in_cycle) / date.month / 1;
  return (FloorDiv(date.year, kYearsPerCycle) * kDaysPerCycle) + first_of_month.time_since_epoch().count() +
         date.day - 1;
}

CivilDate CivilFromDays(int64_t days) {
  namespace chrono = std::chrono;
  const chrono::year_month_day date{chrono::sys_days(chrono::days(FloorMod(days, kDaysPerCycle)))};
  return {static_cast<int>(date.year()) + (FloorDiv(days, kDaysPerCycle) * kYearsPerCycle),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

Result<TimeZone> TimeZone::Find(std::string_view name) {
  TimeZone zone;
  DateTimeScanner scanner(name == "Etc/UTC" ? "UTC" : name);
  if (const auto offset = scanner.Offset(); offset && scanner.AtEnd()) {
    zone.fixed_offset_ = *offset;
    if (*offset != 0) zone.name_ = FormatOffset(*offset);
    return zone;
  }
  try {
    zone.rules_ = std::chrono::locate_zone(name);
  } catch (const std::runtime_error&) {
    return Invalid("unknown time zone {}; use a name such as Europe/Berlin or an offset such as +08:00",
                   Excerpt(name));
  }
  zone.name_ = name;
  return zone;
}

Result<TimeZone> TimeZone::Local() {
  if (const char* variable = std::getenv("TZ")) {
    std::string_view name = variable;
    if (name.starts_with(':')) name.remove_prefix(1);
    if (name.empty() || name == "UTC0") return TimeZone();
    if (name != "/etc/localtime") return At("TZ", Find(name));
  }
  try {
    return Find(std::chrono::current_zone()->name());
  } catch (const std::runtime_error&) {
    return TimeZone();  // A machine without a zone is in UTC, as the C library has it.
  }
}

int64_t TimeZone::OffsetAt(int64_t utc_seconds) const {
  if (rules_ == nullptr) return fixed_offset_;
  const std::chrono::sys_seconds instant(WithinZoneRules(utc_seconds));
  return static_cast<const std::chrono::time_zone*>(rules_)->get_info(instant).offset.count();
}

int64_t TimeZone::OffsetAtLocal(int64_t local_seconds) const {
  if (rules_ == nullptr) return fixed_offset_;
  const std::chrono::local_seconds reading(WithinZoneRules(local_seconds));
  const auto info = static_cast<const std::chrono::time_zone*>(rules_)->get_info(reading);
  return (info.result == std::chrono::local_info::ambiguous ? info.second : info.first).offset.count();
}

std::optional<DateTimeText> ParseDateTime(std::string_view text) {
  DateTimeScanner scanner(text);
  DateTimeText parsed;
  if (!text.substr(0, 3).contains(':')) {
    parsed.days = scanner.Date();
    if (!parsed.days) return std::nullopt;
    if (scanner.AtEnd()) return parsed;
    if (!scanner.Take("Tt ")) return std::nullopt;
  }
  parsed.nanos_of_day = scanner.Time(parsed.finer_than_nanos);
  if (!parsed.nanos_of_day) return std::nullopt;
  if (scanner.AtEnd()) return parsed;
  parsed.offset_seconds = scanner.Offset();
  return parsed.offset_seconds && scanner.AtEnd() ? std::optional(parsed) : std::nullopt;
}

std::string FormatDate(int64_t days) {
  const CivilDate date = CivilFromDays(days);
  std::string text;
  if (date.year < 0 || date.year > 9999) text += date.year < 0 ? '-' : '+';
  AppendPadded(text, std::abs(date.year), 4);
  AppendPadded(text += '-', date.month, 2);
  AppendPadded(text += '-', date.day, 2);
  return text;
}

std::string FormatTimeOfDay(int64_t ticks, int64_t ticks_per_second) {
  const int64_t seconds = ticks / ticks_per_second;
  std::string text;
  AppendPadded(text, seconds / 3600, 2);
  AppendPadded(text += ':', seconds / 60 % 60, 2);
  AppendPadded(text += ':', seconds % 60, 2);
  if (const int64_t fraction = ticks % ticks_per_second; fraction != 0) {
    AppendPadded(text += '.', fraction * (1'000'000'000 / ticks_per_second), 9);
    while (text.ends_with("000")) text.resize(text.size() - 3);
  }
  return text;
}

std::string FormatOffset(int64_t seconds) {
  const std::string time = FormatTimeOfDay(std::abs(seconds), 1);
  return (seconds < 0 ? "-" : "+") + (seconds % 60 == 0 ? time.substr(0, 5) : time);
}

}  // namespace bergy
