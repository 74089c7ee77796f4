// Columns whose values sit on the edges that pruning gets wrong, and random filters over them.
#pragma once

#include "base/text.h"
#include "support.h"

namespace bergy {

struct AwkwardColumn {
  std::string name;
  std::string type;
  std::vector<std::string> values;       // As text.
  std::vector<std::string> transforms;   // That apply to it.
  std::vector<std::string> near_misses;  // Literals that are no value of its type.
};

inline const std::vector<AwkwardColumn>& AwkwardColumns() {
  static const std::vector<std::string> kTimes = {"1968-12-31 23:59:59.999999", "1969-12-31 23:00:00",
                                                  "1969-12-31 23:59:59.999999", "1970-01-01 00:00:00",
                                                  "2024-01-31 23:59:59.999999", "2024-02-01 00:00:00",
                                                  "2024-02-01 00:30:00",        "2024-10-27 01:30:00"};
  static const std::vector<AwkwardColumn> kColumns = {
      {"i",
       "INT",
       {"-2147483648", "-11", "-10", "-1", "0", "9", "10", "2147483647"},
       {"i", "bucket(3, i)", "truncate(10, i)"},
       {"9.5", "-0.5", "3000000000"}},
      {"l",
       "BIGINT",
       {"-9223372036854775808", "-1", "0", "7", "9007199254740993", "9223372036854775807"},
       {"bucket(2, l)", "truncate(7, l)"},
       {"6.5"}},
      {"v", "DOUBLE", {"-Infinity", "-1.5", "-0.0", "0.0", "0.1", "Infinity", "NaN"}, {"v"}, {"0.05"}},
      {"m",
       "DECIMAL(9,2)",
       {"-10.50", "-0.01", "0.00", "0.49", "0.50", "1.28"},
       {"m", "bucket(3, m)", "truncate(50, m)"},
       {"0.495", "-0.005"}},
      {"s",
       "STRING",
       {"", "a", "ab", "abc", "abd", "null", "é", "😀", "aaaaaaaaaaaaaaaaaaaa", "aaaaaaaaaaaaaaaaaaab"},
       {"s", "bucket(3, s)", "truncate(2, s)"},
       {}},
      {"d",
       "DATE",
       {"1969-12-31", "1970-01-01", "2024-01-31", "2024-02-01"},
       {"d", "year(d)", "month(d)", "bucket(2, d)"},
       {}},
      {"ts", "TIMESTAMP", kTimes, {"year(ts)", "month(ts)", "day(ts)", "hour(ts)", "bucket(3, ts)"}, {}},
      {"ntz", "TIMESTAMP_NTZ", kTimes, {"day(ntz)", "hour(ntz)"}, {}},
  };
  return kColumns;
}

inline std::string AwkwardSchemaText() {
  std::vector<std::string> columns;
  for (const AwkwardColumn& column : AwkwardColumns()) columns.push_back(column.name + ": " + column.type);
  return Join(columns, ", ");
}

// In the language that filters and SQL share.
inline std::string RandomPredicate(Dice& dice, const AwkwardColumn& column) {
  const auto literal = [&]() -> std::string {
    if (dice.Below(20) == 0) return "NULL";
    return !column.near_misses.empty() && dice.Below(4) == 0 ? dice.OneOf(column.near_misses)
                                                             : Quote(dice.OneOf(column.values), '\'');
  };
  const std::string subject = column.name + (dice.Below(2) == 0 ? " NOT" : "");
  const std::string first = literal();
  const std::string second = literal();
  switch (dice.Below(7)) {
    case 0: return column.name + dice.OneOf<std::string>({" IS NULL", " IS NOT NULL"});
    case 1: return std::format("{} IN ({}, {})", subject, first, second);
    case 2: return std::format("{} BETWEEN {} AND {}", subject, first, second);
    case 3:
      if (column.name == "s") return std::format("{} LIKE '{}%'", subject, dice.OneOf(column.values));
      [[fallthrough]];
    default:
      return column.name + dice.OneOf<std::string>({" = ", " <> ", " < ", " <= ", " > ", " >= "}) + first;
  }
}

inline std::string RandomFilter(Dice& dice, int depth = 2) {
  if (depth == 0 || dice.Below(3) == 0) return RandomPredicate(dice, dice.OneOf(AwkwardColumns()));
  const std::string left = RandomFilter(dice, depth - 1);
  if (dice.Below(4) == 0) return "NOT (" + left + ")";
  const std::string right = RandomFilter(dice, depth - 1);
  return std::format("({} {} {})", left, dice.Below(2) == 0 ? "AND" : "OR", right);
}

}  // namespace bergy
