#include "expr/evaluate.h"

#include <algorithm>
#include <limits>

namespace bergy {
namespace {

bool ValueLess(const Value& a, const Value& b) { return Compare(a, b) < 0; }

Match Inverse(Match match) {
  if (match == Match::kSome) return match;
  return match == Match::kAll ? Match::kNone : Match::kAll;
}

// The four functions below consider only the values that are neither null nor NaN.

// For a predicate that holds on one side of a value.
Match EvaluateOrdering(const Filter& predicate, const ColumnRange& range) {
  const bool wants_less = predicate.op == Op::kLess || predicate.op == Op::kLessOrEqual;
  const std::optional<Value>& likeliest = wants_less ? range.lower : range.upper;
  const std::optional<Value>& unlikeliest = wants_less ? range.upper : range.lower;
  if (likeliest && !Matches(predicate, *likeliest)) return Match::kNone;
  return unlikeliest && Matches(predicate, *unlikeliest) ? Match::kAll : Match::kSome;
}

Match EvaluateIn(const std::vector<Value>& values, const ColumnRange& range) {
  const auto first = range.lower ? std::ranges::lower_bound(values, *range.lower, ValueLess) : values.begin();
  for (auto value = first; value != values.end() && !IsNan(*value); ++value) {
    if (range.upper && ValueLess(*range.upper, *value)) break;
    if (range.may_contain && !range.may_contain(*value)) continue;
    return range.lower && range.upper && Compare(*range.lower, *range.upper) == 0 ? Match::kAll
                                                                                  : Match::kSome;
  }
  return Match::kNone;
}

Match EvaluatePrefix(const std::string& prefix, const ColumnRange& range) {
  const auto order_of = [&](const Value& bound) {
    return std::get<std::string>(bound).compare(0, prefix.size(), prefix);
  };
  const int lower = range.lower ? order_of(*range.lower) : -1;
  const int upper = range.upper ? order_of(*range.upper) : 1;
  if (lower > 0 || upper < 0) return Match::kNone;
  return lower == 0 && upper == 0 ? Match::kAll : Match::kSome;
}

Match EvaluateOrdinaryValues(const Filter& predicate, const ColumnRange& range) {
  switch (predicate.op) {
    case Op::kIsNull:
    case Op::kIsNan: return Match::kNone;
    case Op::kNotNull:
    case Op::kNotNan: return Match::kAll;
    case Op::kIn: return EvaluateIn(predicate.values, range);
    case Op::kNotIn: return Inverse(EvaluateIn(predicate.values, range));
    case Op::kStartsWith: return EvaluatePrefix(std::get<std::string>(predicate.values[0]), range);
    case Op::kNotStartsWith:
      return Inverse(EvaluatePrefix(std::get<std::string>(predicate.values[0]), range));
    default: return EvaluateOrdering(predicate, range);
  }
}

// Old writers let NaN into bounds, and some wrote them the wrong way round.
bool HasUsableBounds(const ColumnRange& range) {
  if ((range.lower && IsNan(*range.lower)) || (range.upper && IsNan(*range.upper))) return false;
  return !range.lower || !range.upper || !ValueLess(*range.upper, *range.lower);
}

ColumnRange SourceRange(const Transform& transform, ColumnRange results, const Type& source) {
  if (transform.kind == Transform::Kind::kIdentity) return results;
  ColumnRange range{.may_have_null = results.may_have_null, .may_have_value = results.may_have_value};
  if (!results.lower || !results.upper) return range;
  if (transform.kind == Transform::Kind::kBucket) {
    range.may_contain = [&transform, &source, lower = *results.lower,
                         upper = *results.upper](const Value& value) {
      const Value bucket = ApplyTransform(transform, value, source);
      return !ValueLess(bucket, lower) && !ValueLess(upper, bucket);
    };
  }
  SourceBounds bounds = InvertTransform(transform, *results.lower, *results.upper, source);
  range.lower = std::move(bounds.lower);
  range.upper = std::move(bounds.upper);
  return range;
}

}  // namespace

bool Matches(const Filter& predicate, const Value& value) {
  if (IsNull(value)) return predicate.op == Op::kIsNull;
  const auto has_prefix = [&] {
    return std::get<std::string>(value).starts_with(std::get<std::string>(predicate.values[0]));
  };
  switch (predicate.op) {
    case Op::kNotNull: return true;
    case Op::kIsNan: return IsNan(value);
    case Op::kNotNan: return !IsNan(value);
    case Op::kLess: return Compare(value, predicate.values[0]) < 0;
    case Op::kLessOrEqual: return Compare(value, predicate.values[0]) <= 0;
    case Op::kGreater: return Compare(value, predicate.values[0]) > 0;
    case Op::kGreaterOrEqual: return Compare(value, predicate.values[0]) >= 0;
    case Op::kIn: return std::ranges::binary_search(predicate.values, value, ValueLess);
    case Op::kNotIn: return !std::ranges::binary_search(predicate.values, value, ValueLess);
    case Op::kStartsWith: return has_prefix();
    case Op::kNotStartsWith: return !has_prefix();
    default: return false;
  }
}

Match Evaluate(const Filter& predicate, const ColumnRange& range) {
  static const ColumnRange kUnbounded;
  bool some_kept = false;
  bool some_dropped = false;
  const auto note = [&](Match match) {
    some_kept |= match != Match::kNone;
    some_dropped |= match != Match::kAll;
  };
  const auto note_value = [&](const Value& value) {
    note(Matches(predicate, value) ? Match::kAll : Match::kNone);
  };
  if (range.may_have_null) note_value({});
  if (range.may_have_nan && IsFloating(predicate.type.id))
    note_value(std::numeric_limits<double>::quiet_NaN());
  if (range.may_have_value)
    note(EvaluateOrdinaryValues(predicate, HasUsableBounds(range) ? range : kUnbounded));
  if (!some_kept) return Match::kNone;
  return some_dropped ? Match::kSome : Match::kAll;
}

ColumnRange RangeOf(const Value& value) {
  const bool is_ordinary = !IsNull(value) && !IsNan(value);
  const std::optional<Value> bound = is_ordinary ? std::optional(value) : std::nullopt;
  return {bound, bound, IsNull(value), IsNan(value), is_ordinary};
}

Match EvaluateOnPartitions(const Filter& predicate, const PartitionSpec& spec,
                           const std::function<ColumnRange(size_t)>& range_of) {
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const Transform& transform = spec.fields[i].transform;
    const bool tells = transform.kind != Transform::Kind::kVoid && AppliesTo(transform, predicate.type);
    if (spec.fields[i].source_id != predicate.field_id || !tells) continue;
    const Match match = Evaluate(predicate, SourceRange(transform, range_of(i), predicate.type));
    if (match != Match::kSome) return match;
  }
  return Match::kSome;
}

}  // namespace bergy
