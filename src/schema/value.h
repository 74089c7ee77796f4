// One value of a primitive type, and its bytes in statistics.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "schema/types.h"

namespace bergy {

using Int128 = __int128;
using Uint128 = unsigned __int128;

// The type is kept elsewhere. Types that can be promoted into each other share an alternative:
//   bool         boolean
//   int64_t      int, long, date (days), time and timestamps (ticks)
//   double       float, double
//   Int128       decimal, unscaled
//   std::string  string, uuid, fixed, binary
using Value = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

inline bool IsNull(const Value& value) { return std::holds_alternative<std::monostate>(value); }
bool IsNan(const Value& value);

// SQL's order: NaN equals itself and is above all numbers, -0 equals 0, and strings go by their
// bytes, which is by code point. Null comes first.
std::weak_ordering Compare(const Value& a, const Value& b);

// The order of bounds, which unlike SQL's has -0 below 0.
bool IsBelowInBounds(const Value& a, const Value& b);

Int128 PowerOfTen(int exponent);

// Division that rounds down, where C++ rounds toward zero.
template <typename Integer>
constexpr Integer FloorDiv(Integer value, Integer divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}
template <typename Integer>
constexpr Integer FloorMod(Integer value, Integer divisor) {
  return (value % divisor) + (value % divisor < 0 ? divisor : 0);
}

// Big-endian two's complement, in `width` bytes or, for 0, the fewest.
std::string DecimalToBytes(Int128 unscaled, int width = 0);
// The last 16 bytes count.
Int128 DecimalFromBytes(std::string_view bytes);

// The spec's single-value form, as in bounds. The value must not be null.
std::string ValueToBytes(const Value& value, const Type& type);
// Also reads what was written before a promotion. Nothing if the bytes cannot be of this type.
std::optional<Value> ValueFromBytes(std::string_view bytes, const Type& type);

// The least text or bytes, no longer than `prefix`, above all that start with it; there may be none.
std::optional<std::string> Successor(std::string_view prefix, TypeId id);

}  // namespace bergy
