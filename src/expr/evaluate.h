// What a filter means, for one value and for a set of rows known only by its statistics. Manifests,
// partitions, files and row groups are all judged here.
#pragma once

#include <functional>
#include <optional>

#include "expr/expr.h"
#include "schema/layout.h"

namespace bergy {

// Of the rows in a set, how many a filter keeps. kSome is also the answer when unsure.
enum class Match : uint8_t { kNone, kSome, kAll };

// What is known about one column in a set of rows. The default is to know nothing.
struct ColumnRange {
  // Of the values that are neither null nor NaN. They need not be values of the column.
  std::optional<Value> lower;
  std::optional<Value> upper;
  bool may_have_null = true;
  bool may_have_nan = true;
  bool may_have_value = true;  // One that is neither.
  // False only for a value that is surely absent, by a bucket or a bloom filter. May be empty.
  std::function<bool(const Value&)> may_contain;
};

// `predicate` is a leaf of a filter.
bool Matches(const Filter& predicate, const Value& value);
Match Evaluate(const Filter& predicate, const ColumnRange& range);

// `judge` gives the Match of each predicate.
template <typename Judge>
Match EvaluateWith(const Filter& filter, const Judge& judge) {
  if (filter.is_predicate()) return judge(filter);
  if (filter.children.empty()) return filter.op == Op::kTrue ? Match::kAll : Match::kNone;
  const Match decisive = filter.op == Op::kAnd ? Match::kNone : Match::kAll;
  Match outcome = filter.op == Op::kAnd ? Match::kAll : Match::kNone;
  for (const Filter& child : filter.children) {
    const Match match = EvaluateWith(child, judge);
    if (match == decisive) return match;
    if (match == Match::kSome) outcome = match;
  }
  return outcome;
}

// The range of one value.
ColumnRange RangeOf(const Value& value);

// Judges a predicate by the partitions that rows are in: `range_of(i)` is the range of the spec's i-th
// field. It is turned back into a range of the source column, so filters need no projection.
Match EvaluateOnPartitions(const Filter& predicate, const PartitionSpec& spec,
                           const std::function<ColumnRange(size_t)>& range_of);

}  // namespace bergy
