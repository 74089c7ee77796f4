// Dates, times and zones, on the Gregorian calendar extended both ways.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace bergy {

inline constexpr int64_t kSecondsPerDay = 86'400;

struct CivilDate {
  int64_t year = 1970;
  int month = 1;
  int day = 1;

  bool operator==(const CivilDate&) const = default;
};

// Days count from 1970-01-01.
int64_t DaysFromCivil(CivilDate date);
CivilDate CivilFromDays(int64_t days);

// UTC unless made by one of the two functions.
class TimeZone {
 public:
  // "UTC", "+08:00" or "Europe/Berlin".
  static Result<TimeZone> Find(std::string_view name);
  // That of $TZ, or else of the machine.
  static Result<TimeZone> Local();

  const std::string& name() const { return name_; }
  // Seconds ahead of UTC at an instant.
  int64_t OffsetAt(int64_t utc_seconds) const;
  // The same for a reading of the local clock. Of two readings alike, the later is meant.
  int64_t OffsetAtLocal(int64_t local_seconds) const;

 private:
  std::string name_ = "UTC";
  int64_t fixed_offset_ = 0;
  const void* rules_ = nullptr;  // A std::chrono::time_zone, whose header is slow to compile.
};

// A date, a time or both, as written.
struct DateTimeText {
  std::optional<int64_t> days;
  std::optional<int64_t> nanos_of_day;
  std::optional<int64_t> offset_seconds;
  bool finer_than_nanos = false;
};

// ISO 8601 and what SQL makes of it: "2024-01-15", "2024/01/15 10:00", "10:00:00.5", "…T10:00:00+08".
std::optional<DateTimeText> ParseDateTime(std::string_view text);

std::string FormatDate(int64_t days);
// "10:00:00", with a fraction only if there is one.
std::string FormatTimeOfDay(int64_t ticks, int64_t ticks_per_second);
std::string FormatOffset(int64_t seconds);

}  // namespace bergy
