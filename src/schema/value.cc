#include "schema/value.h"

#include <array>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "schema/calendar.h"

namespace bergy {
namespace {

template <typename Number>
std::string LittleEndian(Number number) {
  std::string bytes(sizeof number, '\0');
  std::memcpy(bytes.data(), &number, sizeof number);
  return bytes;
}

template <typename Number>
Number FromLittleEndian(std::string_view bytes) {
  Number number{};
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

std::weak_ordering CompareDoubles(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) <=> std::isnan(b);
  if (a == b) return std::weak_ordering::equivalent;
  return a < b ? std::weak_ordering::less : std::weak_ordering::greater;
}

}  // namespace

bool IsNan(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr && std::isnan(*number);
}

std::weak_ordering Compare(const Value& a, const Value& b) {
  if (a.index() != b.index()) return a.index() <=> b.index();
  return std::visit(
      [&]<typename T>(const T& first) -> std::weak_ordering {
        if constexpr (std::is_same_v<T, double>) {
          return CompareDoubles(first, std::get<T>(b));
        } else {
          return first <=> std::get<T>(b);
        }
      },
      a);
}

bool IsBelowInBounds(const Value& a, const Value& b) {
  const auto order = Compare(a, b);
  const auto* real = std::get_if<double>(&a);
  return order < 0 ||
         (order == 0 && real != nullptr && std::signbit(*real) && !std::signbit(std::get<double>(b)));
}

Int128 PowerOfTen(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Int128, kMaxDecimalPrecision + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

std::string DecimalToBytes(Int128 unscaled, int width) {
  if (width == 0) {
    width = 1;
    for (Int128 rest = (unscaled < 0 ? ~unscaled : unscaled) >> 7; rest != 0; rest >>= 8) ++width;
  }
  std::string bytes(width, '\0');
  for (int i = width - 1; i >= 0; --i, unscaled >>= 8) bytes[i] = static_cast<char>(unscaled);
  return bytes;
}

Int128 DecimalFromBytes(std::string_view bytes) {
  Uint128 bits = !bytes.empty() && static_cast<signed char>(bytes[0]) < 0 ? ~Uint128{0} : 0;
  for (const unsigned char byte : bytes) bits = (bits << 8U) | byte;
  return static_cast<Int128>(bits);
}

std::string ValueToBytes(const Value& value, const Type& type) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
    return narrow ? LittleEndian(static_cast<int32_t>(*integer)) : LittleEndian(*integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return type.id == TypeId::kFloat ? LittleEndian(static_cast<float>(*real)) : LittleEndian(*real);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value)) return DecimalToBytes(*unscaled);
  if (const auto* flag = std::get_if<bool>(&value)) return LittleEndian(*flag);
  return std::get<std::string>(value);
}

std::optional<Value> ValueFromBytes(std::string_view bytes, const Type& type) {
  if (type.id == TypeId::kString || IsBytes(type.id) || IsGeospatial(type.id)) return std::string(bytes);
  if (type.id == TypeId::kBoolean && bytes.size() == 1) return bytes[0] != 0;
  if (type.id == TypeId::kDecimal && !bytes.empty() && bytes.size() <= 16) return DecimalFromBytes(bytes);
  if (IsFloating(type.id) && bytes.size() == 4) return double{FromLittleEndian<float>(bytes)};
  if (IsFloating(type.id) && bytes.size() == 8) return FromLittleEndian<double>(bytes);
  if (!IsInteger(type.id) && !IsDateOrTimestamp(type.id) && type.id != TypeId::kTime) return std::nullopt;
  if (bytes.size() == 8) return FromLittleEndian<int64_t>(bytes);
  if (bytes.size() != 4 || type.id == TypeId::kTime) return std::nullopt;
  int64_t number = FromLittleEndian<int32_t>(bytes);
  // Four bytes of a timestamp are from when the column was a date.
  if (IsTimestamp(type.id) &&
      __builtin_mul_overflow(number, kSecondsPerDay * TicksPerSecond(type.id), &number)) {
    return std::nullopt;
  }
  return number;
}

std::optional<std::string> Successor(std::string_view prefix, TypeId id) {
  const bool is_text = id == TypeId::kString;
  if (is_text && !IsValidUtf8(prefix)) return std::nullopt;
  while (!prefix.empty()) {
    size_t start = prefix.size() - 1;
    while (is_text && IsUtf8Continuation(prefix[start])) --start;
    std::string_view last = prefix.substr(start);
    prefix = prefix.substr(0, start);
    const char32_t unit = is_text ? TakeCodePoint(last) : static_cast<unsigned char>(last[0]);
    if (unit == (is_text ? 0x10FFFF : 0xFF)) continue;
    std::string raised(prefix);
    if (!is_text) return raised + static_cast<char>(unit + 1);
    AppendCodePoint(raised, unit == 0xD7FF ? 0xE000 : unit + 1);  // Surrogates are not characters.
    return raised;
  }
  return std::nullopt;
}

}  // namespace bergy
