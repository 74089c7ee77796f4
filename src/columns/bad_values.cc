#include "columns/bad_values.h"

#include <cstring>
#include <set>

#include "base/text.h"
#include "columns/cells.h"
#include "schema/convert.h"

namespace bergy {

std::optional<BadValue> FindNull(const arrow::Array& array, const arrow::Array* parent) {
  if (array.null_count() == 0) return std::nullopt;
  for (int64_t row = 0; row < array.length(); ++row) {
    if (array.IsNull(row) && (parent == nullptr || parent->IsValid(row)))
      return BadValue{row, "null in a required (NOT NULL) column"};
  }
  return std::nullopt;
}

std::optional<BadValue> FindUnrealTime(const arrow::Array& array, TypeId type) {
  if (!IsDateOrTimestamp(type) && type != TypeId::kTime) return std::nullopt;
  const int64_t infinity = type == TypeId::kDate ? INT32_MAX : INT64_MAX;
  const int64_t least = type == TypeId::kTime ? 0 : 1 - infinity;
  const int64_t end = type == TypeId::kTime ? kSecondsPerDay * TicksPerSecond(type) : infinity;
  for (int64_t row = 0; row < array.length(); ++row) {
    const int64_t ticks = type == TypeId::kDate ? array.data()->GetValues<int32_t>(1)[row]
                                                : array.data()->GetValues<int64_t>(1)[row];
    if ((ticks >= least && ticks < end) || array.IsNull(row)) continue;
    return BadValue{row, type == TypeId::kTime ? "a time must be from 00:00 to before 24:00"
                                               : "Iceberg has no infinite dates or times"};
  }
  return std::nullopt;
}

std::optional<BadValue> FindRepeatedMapKey(std::span<const int32_t> offsets, const arrow::Array& keys,
                                           const Type& type) {
  if (IsNested(type.id)) return std::nullopt;
  const auto less = [](const Value& a, const Value& b) { return Compare(a, b) < 0; };
  for (int64_t row = 0; row + 1 < std::ssize(offsets); ++row) {
    std::set<Value, decltype(less)> seen;
    for (int32_t i = offsets[row]; i < offsets[row + 1]; ++i) {
      const auto [key, is_new] = seen.insert(ValueAt(keys, i));
      if (!is_new)
        return BadValue{row, std::format("key {} is in the map twice", Excerpt(FormatValue(*key, type)))};
    }
  }
  return std::nullopt;
}

bool IsSurelyValid(const arrow::Array& array, const Type& type) {
  if (type.id == TypeId::kDecimal) {
    const Int128 limit = PowerOfTen(type.precision);
    for (int64_t row = 0; row < array.length(); ++row) {
      Int128 unscaled = 0;
      std::memcpy(&unscaled, static_cast<const arrow::Decimal128Array&>(array).GetValue(row),
                  sizeof unscaled);
      if (unscaled >= limit || unscaled <= -limit) return false;
    }
  } else if (type.id == TypeId::kString && array.length() > 0) {
    const auto& strings = static_cast<const arrow::StringArray&>(array);
    const std::string_view all(strings.GetView(0).begin(), strings.GetView(array.length() - 1).end());
    if (!IsValidUtf8(all)) return false;
    for (int64_t row = 1; row < array.length(); ++row) {
      if (strings.value_length(row) > 0 && IsUtf8Continuation(strings.GetView(row)[0])) return false;
    }
  }
  return !IsGeospatial(type.id);
}

}  // namespace bergy
