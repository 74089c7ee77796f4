#include "schema/number_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace bergy {
namespace {

Failure NotANumber(std::string_view text, const Type& type) {
  return Invalid("{} is not a valid {}", Excerpt(text), ToString(type));
}

Failure TooLarge(std::string_view text, const Type& type) {
  return Invalid("{} is too large for {}", Excerpt(text), ToString(type));
}

Failure WouldRound(std::string_view text, const Type& type) {
  return Invalid("{} would be rounded to fit {}", Excerpt(text), ToString(type));
}

Result<Value> ParseExact(std::string_view text, const Type& type, Rounding rounding) {
  const std::optional<NumberText> number = ScanNumber(text);
  if (!number) return NotANumber(text, type);
  const auto size = static_cast<int64_t>(number->digits.size());
  const int64_t kept = size == 0 ? 0 : size + number->exponent + type.scale;
  if (kept > kMaxDecimalPrecision) return TooLarge(text, type);
  Int128 unscaled = 0;
  for (int64_t i = 0; i < kept; ++i) unscaled = (unscaled * 10) + (i < size ? number->digits[i] - '0' : 0);
  if (kept < size) {
    if (rounding == Rounding::kRefuse) return WouldRound(text, type);
    const bool half_or_more = kept >= 0 && number->digits[kept] >= '5';
    if (rounding == Rounding::kNearest ? half_or_more : number->negative) ++unscaled;
  }
  if (type.id == TypeId::kDecimal && unscaled >= PowerOfTen(type.precision)) return TooLarge(text, type);
  if (number->negative) unscaled = -unscaled;
  if (type.id == TypeId::kDecimal) return unscaled;
  const int64_t narrowed =
      type.id == TypeId::kInt ? static_cast<int32_t>(unscaled) : static_cast<int64_t>(unscaled);
  if (narrowed != unscaled) return TooLarge(text, type);
  return narrowed;
}

template <typename Real>
bool PrintsAs(Real real, const NumberText& number) {
  const auto digits = static_cast<int>(number.digits.size());
  if (digits <= std::numeric_limits<Real>::digits10 && std::isnormal(real)) return true;
  std::string printed(digits + 32, '\0');
  char* const first = printed.data();
  // At a power of two, the shortest text is not always the nearest of its length.
  const char* last = std::to_chars(first, first + printed.size(), real, std::chars_format::scientific).ptr;
  if (ScanNumber({first, last}) == number) return true;
  last = std::to_chars(first, first + printed.size(), real, std::chars_format::scientific,
                       std::max(digits - 1, 0))
             .ptr;
  return ScanNumber({first, last}) == number;
}

template <typename Real>
Result<Value> ParseReal(std::string_view text, const Type& type, Rounding rounding) {
  // So few digits always come back as they were given.
  const bool is_short =
      std::ssize(text) <= std::numeric_limits<Real>::digits10 && std::ranges::none_of(text, IsLetter);
  if (const std::optional<Real> real = is_short ? ParseNumber<Real>(text) : std::nullopt)
    return double{*real};
  const std::optional<NumberText> number = ScanNumber(text);
  if (!number && !IsNonFiniteText(text)) return NotANumber(text, type);
  const std::optional<Real> real = ParseNumber<Real>(text.starts_with('+') ? text.substr(1) : text);
  if (number && !real && number->exponent + std::ssize(number->digits) > 0) return TooLarge(text, type);
  if (number && rounding == Rounding::kRefuse && !(real && PrintsAs(*real, *number)))
    return WouldRound(text, type);
  return double{real.value_or(0)};
}

}  // namespace

std::optional<NumberText> ScanNumber(std::string_view text) {
  NumberText number{.negative = text.starts_with('-')};
  if (number.negative || text.starts_with('+')) text.remove_prefix(1);
  bool has_digit = false;
  bool after_point = false;
  for (; !text.empty() && (IsDigit(text[0]) || (text[0] == '.' && !after_point)); text.remove_prefix(1)) {
    if (text[0] == '.') {
      after_point = true;
      continue;
    }
    has_digit = true;
    if (text[0] != '0' || !number.digits.empty()) number.digits += text[0];
    if (after_point) --number.exponent;
  }
  if (!has_digit) return std::nullopt;
  if (!text.empty()) {
    if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
    const bool has_plus = text.size() > 2 && text[1] == '+' && IsDigit(text[2]);
    const std::optional<int> exponent = ParseNumber<int>(text.substr(has_plus ? 2 : 1));
    if (!exponent) return std::nullopt;
    number.exponent += *exponent;
  }
  for (; number.digits.ends_with('0'); ++number.exponent) number.digits.pop_back();
  if (number.digits.empty()) number.exponent = 0;
  return number;
}

bool IsNonFiniteText(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return EqualsIgnoreCase(text, "nan") || EqualsIgnoreCase(text, "inf") || EqualsIgnoreCase(text, "infinity");
}

Result<Value> ParseNumberAs(std::string_view text, const Type& type, Rounding rounding) {
  if (type.id == TypeId::kFloat) return ParseReal<float>(text, type, rounding);
  if (type.id == TypeId::kDouble) return ParseReal<double>(text, type, rounding);
  if (type.id == TypeId::kLong) {
    if (const auto plain = ParseNumber<int64_t>(text)) return *plain;
  }
  return ParseExact(text, type, rounding);
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  std::string text;
  Uint128 rest = unscaled < 0 ? -static_cast<Uint128>(unscaled) : unscaled;
  for (int place = 0; rest != 0 || place <= scale; ++place, rest /= 10) {
    if (place == scale && scale > 0) text += '.';
    text += static_cast<char>('0' + (rest % 10));
  }
  if (unscaled < 0) text += '-';
  std::ranges::reverse(text);
  return text;
}

std::string FormatFloating(double number, TypeId id) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  // Left to choose, to_chars would write 100000 as 1e+05.
  const bool plain = number == 0 || (std::abs(number) >= 1e-5 && std::abs(number) < 1e16);
  const auto style = plain ? std::chars_format::fixed : std::chars_format::scientific;
  std::array<char, 48> text{};
  const auto written = id == TypeId::kFloat
                           ? std::to_chars(text.begin(), text.end(), static_cast<float>(number), style)
                           : std::to_chars(text.begin(), text.end(), number, style);
  const std::string printed(text.data(), written.ptr);
  return plain && !printed.contains('.') ? printed + ".0" : printed;
}

}  // namespace bergy
