#include "schema/transform.h"

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "base/text.h"
#include "schema/convert.h"

namespace bergy {
namespace {

using TransformKind = Transform::Kind;

// In the order of Transform::Kind.
constexpr std::array<std::string_view, 9> kTransformNames = {
    "identity", "bucket", "truncate", "year", "month", "day", "hour", "void", "unknown"};

bool HasWidth(TransformKind kind) {
  return kind == TransformKind::kBucket || kind == TransformKind::kTruncate;
}

int64_t TicksPerDay(TypeId id) { return id == TypeId::kDate ? 1 : kSecondsPerDay * TicksPerSecond(id); }

int64_t Bucket(const Value& value, const Type& source, int count) {
  uint32_t hash = 0;
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    // Every integer hashes as a long, and nanoseconds as microseconds, so promotion keeps the bucket.
    const int64_t number = IsNanos(source.id) ? FloorDiv<int64_t>(*integer, 1000) : *integer;
    hash = Murmur3({reinterpret_cast<const char*>(&number), sizeof number});
  } else {
    hash = Murmur3(ValueToBytes(value, source));
  }
  return (hash & 0x7FFFFFFFU) % count;
}

Value Truncate(const Value& value, const Type& source, int width) {
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return source.id == TypeId::kString ? std::string(Utf8Prefix(*bytes, width)) : bytes->substr(0, width);
  }
  if (const auto* unscaled = std::get_if<Int128>(&value))
    return *unscaled - FloorMod<Int128>(*unscaled, width);
  // The least integers wrap around, as they do in Java.
  const int64_t number = std::get<int64_t>(value);
  const Int128 floor = Int128{number} - FloorMod<int64_t>(number, width);
  return source.id == TypeId::kInt ? int64_t{static_cast<int32_t>(floor)} : static_cast<int64_t>(floor);
}

int64_t PeriodOf(TransformKind kind, int64_t ticks, TypeId source) {
  if (kind == TransformKind::kHour) return FloorDiv(ticks, TicksPerDay(source) / 24);
  const int64_t days = FloorDiv(ticks, TicksPerDay(source));
  if (kind == TransformKind::kDay) return days;
  const CivilDate date = CivilFromDays(days);
  return kind == TransformKind::kYear ? date.year - 1970 : ((date.year - 1970) * 12) + date.month - 1;
}

int64_t FirstDayOf(TransformKind kind, int64_t period) {
  if (kind == TransformKind::kHour) return FloorDiv<int64_t>(period, 24);
  if (kind == TransformKind::kDay) return period;
  const int64_t months = kind == TransformKind::kYear ? period * 12 : period;
  return DaysFromCivil(
      {1970 + FloorDiv<int64_t>(months, 12), static_cast<int>(FloorMod<int64_t>(months, 12)) + 1, 1});
}

Int128 FirstTickOf(TransformKind kind, int64_t period, TypeId source) {
  if (kind == TransformKind::kHour) return Int128{period} * (TicksPerDay(source) / 24);
  return Int128{FirstDayOf(kind, period)} * TicksPerDay(source);
}

std::optional<Value> LongIfItFits(Int128 number) {
  const auto narrowed = static_cast<int64_t>(number);
  return narrowed == number ? std::optional<Value>(narrowed) : std::nullopt;
}

SourceBounds InvertTemporal(TransformKind kind, int64_t lower, int64_t upper, TypeId source) {
  if (!std::in_range<int32_t>(lower) || !std::in_range<int32_t>(upper)) return {};
  // Java 0.10 and earlier put times before 1970 one period too late.
  const int64_t first = lower <= 0 ? lower - 1 : lower;
  return {LongIfItFits(FirstTickOf(kind, first, source)),
          LongIfItFits(FirstTickOf(kind, upper + 1, source) - 1)};
}

SourceBounds InvertTruncate(int width, const Value& lower, const Value& upper, const Type& source) {
  if (const auto* prefix = std::get_if<std::string>(&upper)) {
    // What is shorter than the width was not cut.
    const bool whole = source.id == TypeId::kString ? Utf8Prefix(*prefix, width - 1).size() == prefix->size()
                                                    : std::cmp_less(prefix->size(), width);
    return {lower, whole ? upper : std::optional<Value>(Successor(*prefix, source.id))};
  }
  if (const auto* unscaled = std::get_if<Int128>(&upper)) {
    if (*unscaled >= PowerOfTen(kMaxDecimalPrecision)) return {};
    return {lower, *unscaled + width - 1};
  }
  const Int128 last = Int128{std::get<int64_t>(upper)} + width - 1;
  // A result this close to the top of int or long may be one that wrapped around.
  const bool may_have_wrapped =
      last >= INT64_MAX || (last >= INT32_MAX && std::get<int64_t>(lower) <= INT32_MAX);
  return may_have_wrapped ? SourceBounds{} : SourceBounds{lower, static_cast<int64_t>(last)};
}

}  // namespace

Transform ParseTransform(std::string_view text) {
  const size_t open = std::min(text.find('['), text.size());
  const auto* const name = std::ranges::find(kTransformNames, Lower(text.substr(0, open)));
  const auto kind = static_cast<TransformKind>(name - kTransformNames.begin());
  if (kind < TransformKind::kUnknown && !HasWidth(kind) && open == text.size()) return {kind};
  if (HasWidth(kind) && open < text.size() && text.ends_with(']')) {
    const int width = ParseNumber<int>(text.substr(open + 1, text.size() - open - 2)).value_or(0);
    if (width > 0) return {kind, width};
  }
  return {TransformKind::kUnknown, 0, std::string(text)};
}

std::string_view KindName(const Transform& transform) {
  if (transform.kind == TransformKind::kUnknown) return transform.unknown_name;
  return kTransformNames[static_cast<size_t>(transform.kind)];
}

std::string ToString(const Transform& transform) {
  if (!HasWidth(transform.kind)) return std::string(KindName(transform));
  return std::format("{}[{}]", KindName(transform), transform.width);
}

bool AppliesTo(const Transform& transform, const Type& source) {
  const TypeId id = source.id;
  switch (transform.kind) {
    case TransformKind::kIdentity: return id < TypeId::kVariant;
    case TransformKind::kBucket: return id < TypeId::kUnknown && id != TypeId::kBoolean && !IsFloating(id);
    case TransformKind::kTruncate: return IsExactNumber(id) || id == TypeId::kString || id == TypeId::kBinary;
    case TransformKind::kHour: return IsTimestamp(id);
    case TransformKind::kVoid: return true;
    case TransformKind::kUnknown: return false;
    default: return IsDateOrTimestamp(id);
  }
}

Type ResultType(const Transform& transform, const Type& source) {
  if (transform.kind == TransformKind::kDay) return PrimitiveType(TypeId::kDate);
  if (transform.kind == TransformKind::kBucket || transform.is_temporal()) return PrimitiveType(TypeId::kInt);
  return transform.kind == TransformKind::kUnknown ? PrimitiveType(TypeId::kString) : source;
}

Value ApplyTransform(const Transform& transform, const Value& value, const Type& source) {
  if (IsNull(value) || transform.kind == TransformKind::kIdentity) return value;
  if (transform.kind == TransformKind::kBucket) return Bucket(value, source, transform.width);
  if (transform.kind == TransformKind::kTruncate) return Truncate(value, source, transform.width);
  if (transform.is_temporal()) return PeriodOf(transform.kind, std::get<int64_t>(value), source.id);
  return {};
}

SourceBounds InvertTransform(const Transform& transform, const Value& lower, const Value& upper,
                             const Type& source) {
  if (transform.kind == TransformKind::kIdentity) return {lower, upper};
  if (transform.kind == TransformKind::kTruncate)
    return InvertTruncate(transform.width, lower, upper, source);
  if (!transform.is_temporal()) return {};
  return InvertTemporal(transform.kind, std::get<int64_t>(lower), std::get<int64_t>(upper), source.id);
}

std::string FormatTransformed(const Transform& transform, const Value& result, const Type& result_type) {
  const auto* period = std::get_if<int64_t>(&result);
  if (!transform.is_temporal() || period == nullptr) return FormatValue(result, result_type);
  const std::string date = FormatDate(FirstDayOf(transform.kind, *period));
  switch (transform.kind) {
    case TransformKind::kYear: return date.substr(0, date.size() - 6);
    case TransformKind::kMonth: return date.substr(0, date.size() - 3);
    case TransformKind::kHour: return std::format("{}-{:02}", date, FloorMod<int64_t>(*period, 24));
    default: return date;
  }
}

}  // namespace bergy
