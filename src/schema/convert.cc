#include "schema/convert.h"

#include <array>
#include <cmath>

#include "base/text.h"
#include "base/world.h"
#include "schema/wkb.h"

namespace bergy {
namespace {

constexpr Int128 kNanosPerSecond = 1'000'000'000;

Int128 NanosPerTick(TypeId id) {
  return id == TypeId::kDate ? kNanosPerSecond * kSecondsPerDay : kNanosPerSecond / TicksPerSecond(id);
}

// A date, time or timestamp on one scale: an instant, or a reading of some clock.
struct Moment {
  Int128 nanos = 0;
  bool is_instant = false;
  bool finer_than_nanos = false;
};

// The error's message follows the value's text.
Result<Value> MomentAs(Moment moment, const Type& type, const ConversionRules& rules) {
  if (moment.is_instant != HasZone(type.id)) {
    const auto seconds = static_cast<int64_t>(FloorDiv(moment.nanos, kNanosPerSecond));
    const int64_t shift =
        moment.is_instant ? rules.zone.OffsetAt(seconds) : -rules.zone.OffsetAtLocal(seconds);
    moment.nanos += shift * kNanosPerSecond;
  }
  const Int128 ticks = FloorDiv(moment.nanos, NanosPerTick(type.id));
  const bool is_cut = moment.finer_than_nanos || ticks * NanosPerTick(type.id) != moment.nanos;
  if (is_cut && rules.rounding == Rounding::kRefuse)
    return Invalid(
        "would be cut to fit {}; INSERT in SQL allows that{}", ToString(type),
        IsTimestamp(type.id) && !IsNanos(type.id) ? ", and 'format-version'='3' has nanoseconds" : "");
  const int64_t narrowed =
      type.id == TypeId::kDate ? static_cast<int32_t>(ticks) : static_cast<int64_t>(ticks);
  if (narrowed != ticks) return Invalid("is out of the range of {}", ToString(type));
  return narrowed;
}

Result<Value> ParseTemporal(std::string_view text, const Type& type, const ConversionRules& rules) {
  const std::optional<DateTimeText> parsed = ParseDateTime(text);
  const bool is_time = type.id == TypeId::kTime;
  if (!parsed || parsed->days.has_value() == is_time || (is_time && parsed->offset_seconds)) {
    const std::string_view example = type.id == TypeId::kDate ? "2024-01-15" : "2024-01-15 10:00:00";
    return Invalid("{} is not a valid {}, such as {}", Excerpt(text), ToString(type),
                   is_time ? "10:00:00" : example);
  }
  const int64_t seconds = (parsed->days.value_or(0) * kSecondsPerDay) - parsed->offset_seconds.value_or(0);
  const Moment moment{(seconds * kNanosPerSecond) + parsed->nanos_of_day.value_or(0),
                      parsed->offset_seconds.has_value(), parsed->finer_than_nanos};
  Result<Value> value = MomentAs(moment, type, rules);
  if (!value) return Invalid("{} {}", Excerpt(text), value.error().message);
  return value;
}

Result<Value> ParseBoolean(std::string_view text) {
  const std::string word = Lower(text);
  if (word == "true" || word == "t" || word == "yes" || word == "y" || word == "1") return true;
  if (word == "false" || word == "f" || word == "no" || word == "n" || word == "0") return false;
  return Invalid("{} is not a valid boolean", Excerpt(text));
}

Result<Value> ParseUuid(std::string_view text) {
  std::string hex(text);
  std::erase(hex, '-');
  std::optional<std::string> bytes = FromHex(hex);
  if (!bytes || bytes->size() != 16) return Invalid("{} is not a valid uuid", Excerpt(text));
  return *std::move(bytes);
}

Result<Value> BytesAs(std::string_view bytes, const Type& type) {
  if (type.id == TypeId::kString && !IsValidUtf8(bytes))
    return Invalid("{} is not UTF-8 text", Excerpt(bytes));
  if (IsGeospatial(type.id) && !IsWellKnownBinary(bytes))
    return Invalid("{} is not well-known binary (ISO WKB), which a {} must be", Excerpt(ToHex(bytes)),
                   ToString(type));
  const size_t length = type.id == TypeId::kUuid ? 16 : type.length;
  if ((type.id == TypeId::kUuid || type.id == TypeId::kFixed) && bytes.size() != length) {
    return Invalid("{} has {} bytes, and {} needs {}", Excerpt(bytes), bytes.size(), ToString(type), length);
  }
  return std::string(bytes);
}

std::string FormatTimestamp(int64_t ticks, TypeId id, const TimeZone& zone) {
  const int64_t per_second = TicksPerSecond(id);
  const int64_t offset = HasZone(id) ? zone.OffsetAt(FloorDiv(ticks, per_second)) : 0;
  const int64_t seconds = FloorDiv(ticks, per_second) + offset;
  const int64_t ticks_of_day = (FloorMod(seconds, kSecondsPerDay) * per_second) + FloorMod(ticks, per_second);
  return FormatDate(FloorDiv(seconds, kSecondsPerDay)) + 'T' + FormatTimeOfDay(ticks_of_day, per_second) +
         (HasZone(id) ? FormatOffset(offset) : "");
}

Result<Value> ConvertNumber(const Value& value, const Type& from, const Type& to, Rounding rounding) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    if (to.id == TypeId::kLong || (to.id == TypeId::kInt && std::in_range<int32_t>(*integer))) return value;
  }
  if (const auto* real = std::get_if<double>(&value)) {
    if (to.id == TypeId::kDouble || (to.id == TypeId::kFloat && static_cast<float>(*real) == *real))
      return value;
    // The shortest text of a large whole number ends in zeros that the number does not have.
    if (IsExactNumber(to.id) && std::abs(*real) >= 1e15 && std::abs(*real) < 1e38 &&
        std::trunc(*real) == *real) {
      return ParseNumberAs(FormatDecimal(static_cast<Int128>(*real), 0), to, rounding);
    }
  }
  return ParseNumberAs(FormatValue(value, from), to, rounding);
}

}  // namespace

Result<Value> ParseValue(std::string_view text, const Type& type, const ConversionRules& rules) {
  if (IsNumber(type.id)) return ParseNumberAs(Trim(text), type, rules.rounding);
  if (IsDateOrTimestamp(type.id) || type.id == TypeId::kTime) return ParseTemporal(Trim(text), type, rules);
  if (type.id == TypeId::kBoolean) return ParseBoolean(Trim(text));
  if (type.id == TypeId::kUuid) return ParseUuid(Trim(text));
  if ((IsBytes(type.id) && rules.text_is_hex) || IsGeospatial(type.id)) {
    const std::optional<std::string> bytes = FromHex(Trim(text));
    return bytes
               ? BytesAs(*bytes, type)
               : Invalid("{} is not hexadecimal, which is how text holds {}", Excerpt(text), ToString(type));
  }
  if (type.id == TypeId::kString || IsBytes(type.id)) return BytesAs(text, type);
  return Invalid("text such as {} cannot be a {}", Excerpt(text), ToString(type));
}

std::string FormatValue(const Value& value, const Type& type, const TimeZone& zone) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    if (type.id == TypeId::kDate) return FormatDate(*integer);
    if (type.id == TypeId::kTime) return FormatTimeOfDay(*integer, TicksPerSecond(type.id));
    return IsTimestamp(type.id) ? FormatTimestamp(*integer, type.id, zone) : std::to_string(*integer);
  }
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    if (type.id == TypeId::kString) return *bytes;
    return type.id == TypeId::kUuid ? FormatUuid(*bytes) : Upper(ToHex(*bytes));
  }
  if (const auto* real = std::get_if<double>(&value)) return FormatFloating(*real, type.id);
  if (const auto* unscaled = std::get_if<Int128>(&value)) return FormatDecimal(*unscaled, type.scale);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  return "null";
}

bool IsConvertible(TypeId from, TypeId to) {
  if (IsGeospatial(to)) return from == to || from == TypeId::kBinary || from == TypeId::kString;
  if (IsGeospatial(from)) return to == TypeId::kBinary;
  if (from >= TypeId::kUnknown || to >= TypeId::kUnknown) return false;
  return from == to || from == TypeId::kString || to == TypeId::kString || (IsNumber(from) && IsNumber(to)) ||
         (IsDateOrTimestamp(from) && IsDateOrTimestamp(to)) || (IsBytes(from) && IsBytes(to));
}

Result<Value> ConvertValue(const Value& value, const Type& from, const Type& to,
                           const ConversionRules& rules) {
  if (IsNull(value)) return value;
  if (from.id == TypeId::kString) return ParseValue(std::get<std::string>(value), to, rules);
  if (to.id == TypeId::kString && from.id != TypeId::kBinary && from.id != TypeId::kFixed) {
    return FormatValue(value, from, rules.zone);
  }
  if (IsBytes(from.id) || IsGeospatial(from.id)) return BytesAs(std::get<std::string>(value), to);
  if (IsNumber(from.id)) return ConvertNumber(value, from, to, rules.rounding);
  if (!IsDateOrTimestamp(from.id)) return value;
  Result<Value> converted =
      MomentAs({std::get<int64_t>(value) * NanosPerTick(from.id), HasZone(from.id)}, to, rules);
  if (!converted) return Invalid("{} {}", FormatValue(value, from), converted.error().message);
  return converted;
}

}  // namespace bergy
