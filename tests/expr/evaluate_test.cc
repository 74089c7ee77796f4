#include "expr/evaluate.h"

#include <algorithm>

#include "awkward_values.h"

namespace bergy {
namespace {

std::string Bound(const char* filter) {
  const Schema schema = SchemaOf(AwkwardSchemaText());
  const Result<Filter> bound =
      ParseExpr(filter).and_then([&](const Expr& expr) { return Bind(expr, schema); });
  return bound ? ToString(*bound, schema) : bound.error().message;
}

ColumnRange RangeOfAll(const std::vector<Value>& values) {
  ColumnRange range{.may_have_null = false, .may_have_nan = false, .may_have_value = false};
  for (const Value& value : values) {
    range.may_have_null |= IsNull(value);
    range.may_have_nan |= IsNan(value);
    if (IsNull(value) || IsNan(value)) continue;
    range.may_have_value = true;
    if (!range.lower || IsBelowInBounds(value, *range.lower)) range.lower = value;
    if (!range.upper || IsBelowInBounds(*range.upper, value)) range.upper = value;
  }
  return range;
}

}  // namespace

TEST(Filter, ALiteralBetweenTwoValuesKeepsItsMeaning) {
  EXPECT_EQ(Bound("i > 4.5 AND i < 5.5"), "i > 4 AND i <= 5");
  EXPECT_EQ(Bound("i >= -0.5"), "i > -1");
  EXPECT_EQ(Bound("i = 4.5"), "false");
  EXPECT_EQ(Bound("i <> 4.5 OR i < 3000000000"), "i IS NOT NULL OR i IS NOT NULL");
  EXPECT_EQ(Bound("d < '2024-01-15 10:00'"), "d <= '2024-01-15'");
}

TEST(Filter, NegationFollowsSql) {
  EXPECT_EQ(Bound("NOT (5 < i OR s LIKE 'a%')"), "i <= 5 AND s NOT LIKE 'a%'");
  EXPECT_EQ(Bound("i NOT IN (1, NULL)"), "false");
  EXPECT_EQ(Bound("NOT i = NULL"), "false");
}

TEST(Filter, MistakesAreNamed) {
  EXPECT_EQ(Bound("tss > 1"), "no column tss; did you mean ts?");
  EXPECT_EQ(Bound("i = 'many'"), "column i: 'many' is not a valid int");
  EXPECT_THAT(Bound("s LIKE '%a'"), HasSubstr("SQL takes any pattern"));
  EXPECT_THAT(Bound((std::string(10'000, '(') + "i = 1").c_str()), HasSubstr("nests deeper"));
}

TEST(Evaluate, WhatIsUnknownProvesNothing) {
  const Schema schema = SchemaOf("v: DOUBLE");
  const auto judge = [&](const char* filter, const ColumnRange& range) {
    return Evaluate(Must(Bind(Must(ParseExpr(filter)), schema)), range);
  };
  EXPECT_EQ(judge("v > 5", {1.0, 2.0, false, false}), Match::kNone);
  EXPECT_EQ(judge("v > 5", {1.0, 2.0, false, true}), Match::kSome);  // NaN is above 5.
  EXPECT_EQ(judge("v < 5", {1.0, 2.0, true, false}), Match::kSome);
  EXPECT_EQ(judge("v = 0", {-0.0, -0.0, false, false}), Match::kAll);
  EXPECT_EQ(judge("v = 1", {std::nan(""), std::nan(""), false, false}), Match::kSome);
  EXPECT_EQ(judge("v IS NULL", {}), Match::kSome);
}

TEST(Evaluate, NoneAndAllAreAlwaysTrueOfTheRows) {
  const Schema schema = SchemaOf(AwkwardSchemaText());
  Dice dice(2);
  std::map<Match, int> verdicts;
  for (int round = 0; round < 10'000; ++round) {
    const AwkwardColumn& column = dice.OneOf(AwkwardColumns());
    const Type& type = schema.fields[&column - AwkwardColumns().data()].type;
    const PartitionSpec spec{0, Must(ParsePartitioning(dice.OneOf(column.transforms), schema))};
    std::vector<Value> rows(1 + dice.Below(3));
    std::vector<Value> partitions;
    for (Value& row : rows) {
      if (dice.Below(6) > 0) row = Must(ParseValue(dice.OneOf(column.values), type));
      partitions.push_back(ApplyTransform(spec.fields[0].transform, row, type));
    }
    const std::string text = RandomPredicate(dice, column);
    const Filter filter = Must(Bind(Must(ParseExpr(text)), schema));
    const auto kept = std::ranges::count_if(rows, [&](const Value& row) {
      return EvaluateWith(filter, [&](const Filter& leaf) {
               return Matches(leaf, row) ? Match::kAll : Match::kNone;
             }) == Match::kAll;
    });
    const Match by_bounds =
        EvaluateWith(filter, [&](const Filter& leaf) { return Evaluate(leaf, RangeOfAll(rows)); });
    const Match by_partition = EvaluateWith(filter, [&](const Filter& leaf) {
      return EvaluateOnPartitions(leaf, spec, [&](size_t) { return RangeOfAll(partitions); });
    });
    for (const Match match : {by_bounds, by_partition}) {
      ASSERT_TRUE(match == Match::kSome || kept == (match == Match::kAll ? std::ssize(rows) : 0))
          << text << " by " << spec.fields[0].name;
    }
    ++verdicts[by_partition];
  }
  EXPECT_GT(verdicts[Match::kNone], 1000);
  EXPECT_GT(verdicts[Match::kAll], 1000);
}

}  // namespace bergy
