// ParseByteSize and FormatByteSize.
#include <cmath>

#include "base/text.h"
#include "bergy/options.h"

namespace bergy {

Result<int64_t> ParseByteSize(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = ParseNumber<double>(text.substr(0, digits));
  const std::string unit = Lower(Trim(text.substr(digits)));
  const size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string suffix = unit.empty() ? "" : unit.substr(1);
  const bool known = power <= 4 && (suffix.empty() || (power > 0 && (suffix == "b" || suffix == "ib")));
  const double bytes = number && known ? *number * std::pow(suffix == "ib" ? 1024 : 1000, power) : -1;
  if (bytes < 0 || bytes > 1e18) return Invalid("{} is not a size such as 512MB or 2GiB", Excerpt(text));
  return std::llround(bytes);
}

std::string FormatByteSize(int64_t bytes) {
  if (bytes < 1000) return std::format("{} B", bytes);
  constexpr std::string_view kUnits = "kMGTPE";
  double scaled = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; scaled >= 999.95; ++unit) scaled /= 1000;
  return std::format("{:.1f} {}B", scaled, kUnits[unit]);
}

}  // namespace bergy
