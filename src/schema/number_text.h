// Numbers to and from text, with no digit lost unless the caller allows it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/value.h"

namespace bergy {

enum class Rounding : uint8_t {
  kRefuse,
  kNearest,  // Halves go away from zero.
  kDown,
};

// A number as written: digits × 10^exponent.
struct NumberText {
  bool negative = false;
  std::string digits;  // No zero at either end; empty for zero.
  int64_t exponent = 0;

  bool operator==(const NumberText&) const = default;
};

// "-12", "1.50", ".5", "1e-3".
std::optional<NumberText> ScanNumber(std::string_view text);
bool IsNonFiniteText(std::string_view text);

// For int, long, decimal, float and double. A float counts as rounded if it does not print as the
// digits that were given: 0.1 is fine, and 9007199254740993 is not.
Result<Value> ParseNumberAs(std::string_view text, const Type& type, Rounding rounding);

std::string FormatDecimal(Int128 unscaled, int scale);
// The shortest text that reads back as the same number; "NaN", "Infinity" or "-Infinity".
std::string FormatFloating(double number, TypeId id);

}  // namespace bergy
