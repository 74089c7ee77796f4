#include "sql/spark_functions.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/date_patterns.h"

namespace bergy {
namespace {

struct SparkFunction {
  std::string_view name;
  // Each @ is the next argument. None is written twice, so nesting does not multiply the text or the work.
  std::string_view expression;
  std::optional<PatternUse> pattern = std::nullopt;  // If the last argument is one.
};

constexpr auto kSparkFunctions = std::to_array<SparkFunction>({
    {"array_size", "bergy_size(@)"},
    {"collect_list", "coalesce(list_filter(list(@), lambda bergy_item: bergy_item IS NOT NULL), [])"},
    {"collect_set", "coalesce(list_distinct(list(@)), [])"},
    {"date_diff", "CAST(CAST(@ AS DATE) - CAST(@ AS DATE) AS INTEGER)"},
    {"date_format", "strftime(CAST(@ AS TIMESTAMPTZ), @)", PatternUse::kPrint},
    {"datediff", "CAST(CAST(@ AS DATE) - CAST(@ AS DATE) AS INTEGER)"},
    {"endswith", "ends_with(@, @)"},
    {"explode", "unnest(@)"},
    {"from_unixtime", "strftime(to_timestamp(trunc(CAST(@ AS DOUBLE))), '%Y-%m-%d %H:%M:%S')"},
    {"from_unixtime", "strftime(to_timestamp(trunc(CAST(@ AS DOUBLE))), @)", PatternUse::kPrint},
    {"get_json_object", "json_extract_string(TRY_CAST(@ AS JSON), @)"},
    {"nvl2", "(CASE WHEN (@) IS NOT NULL THEN @ ELSE @ END)"},
    {"size", "bergy_size(@)"},
    {"startswith", "starts_with(@, @)"},
    {"unix_timestamp", "(epoch_us(now()) // 1000000)"},
    {"unix_timestamp", "(epoch_us(CAST(@ AS TIMESTAMPTZ)) // 1000000)"},
    {"unix_timestamp", "(epoch_us(CAST(strptime(@, @) AS TIMESTAMPTZ)) // 1000000)", PatternUse::kParse},
});

bool IsOneString(std::span<const Token> argument) {
  return argument.size() == 1 && argument[0].kind == Token::Kind::kString;
}

// The last token of an aggregate's call, with its FILTER and OVER.
size_t EndOfAggregate(const Rewrite& query, size_t close) {
  if (query[close + 1].Is("FILTER") && query[close + 2].Is("(")) close = query.CloserOf(close + 2);
  if (query[close + 1].Is("OVER")) close = query[close + 2].Is("(") ? query.CloserOf(close + 2) : close + 2;
  return std::min(close, query.tokens().size() - 1);
}

Status BridgeLastArgument(Rewrite& query, const SparkFunction& function, std::span<const Token> last) {
  if (function.pattern) {
    if (!IsOneString(last)) return Invalid("{} needs its pattern in single quotes", function.name);
    query.Replace(query.IndexOf(last[0]), TRY(DuckDateFormat(last[0].value(), *function.pattern)));
  }
  if (function.name == "get_json_object" && (!IsOneString(last) || !last[0].value().starts_with('$') ||
                                             last[0].value().find_first_of("*'") != std::string::npos))
    return Unsupported(
        "get_json_object needs a path such as '$.a[0].b'; for others, use json_extract_string");
  return {};
}

// DuckDB's one operator for regular expressions matches the whole text.
Status BridgeRlike(Rewrite& query, size_t at) {
  if (query[at + 1].kind != Token::Kind::kString || query[at + 2].IsAnyOf({"||", "::"})) return {};
  const std::string pattern = query[at + 1].value();
  if (pattern.contains(R"(\\)")) {
    return Invalid(R"(a backslash in a string is not doubled here, so write RLIKE '\d' for Spark's '\\d'; )"
                   "to match a backslash, use regexp_matches");
  }
  // The pattern is also compiled alone, since the brackets around it could make an invalid one valid.
  query.Replace(at, at + 2,
                std::format("SIMILAR TO (CASE WHEN regexp_matches('', {}) IS NOT NULL THEN {} END)",
                            Quote(pattern, '\''), Quote("(?s:.*)(?:" + pattern + ")(?s:.*)", '\'')));
  return {};
}

// Whether the token here closes DISTINCT ON (…).
bool EndsDistinctOn(const Rewrite& query, size_t close) {
  if (!query[close].Is(")")) return false;
  for (size_t open = close; open-- > 0;) {
    if (query[open].Is("(") && query.CloserOf(open) == close)
      return query[open - 1].Is("ON") && query[open - 2].Is("DISTINCT");
  }
  return false;
}

bool IsWholeSelectItem(const Rewrite& query, size_t first, size_t last) {
  if (last + 1 < query.tokens().size() &&
      !query[last + 1].IsAnyOf(
          {",", ")", "FROM", "WHERE", "GROUP", "ORDER", "LIMIT", "UNION", "EXCEPT", "INTERSECT"}))
    return false;
  if (!query[first - 1].IsAnyOf({"SELECT", "DISTINCT", "ALL", ",", ")"})) return false;
  int depth = 0;
  for (size_t i = first; i-- > 0 && depth >= 0;) {
    if (query[i].IsAnyOf({")", "]", "}"})) ++depth;
    if (query[i].IsAnyOf({"(", "[", "{"})) --depth;
    if (depth == 0 && query[i].IsAnyOf({"SELECT", "FROM", "BY", "ON", "USING", "VALUES"}) &&
        !query[i - 1].Is("DISTINCT"))
      return query[i].Is("SELECT");
  }
  return false;
}

}  // namespace

Status BridgeSparkFunction(Rewrite& query, size_t at) {
  if (query[at].Is("RLIKE")) return BridgeRlike(query, at);
  if (!query[at + 1].Is("(") || query[at - 1].IsAnyOf({".", "::", "AS"})) return {};
  const size_t close = query.CloserOf(at + 1);
  // WITH size(n) AS (…) is no call.
  if (close == query.tokens().size() ||
      (query[close + 1].Is("AS") && query[close + 2].IsAnyOf({"(", "NOT", "MATERIALIZED"})))
    return {};
  for (const SparkFunction& function : kSparkFunctions) {
    if (!query[at].Is(function.name)) continue;
    if (query[at - 1].Is(")") && !EndsDistinctOn(query, at - 1)) break;  // A subquery's alias.
    const std::vector<std::span<const Token>> arguments = query.ArgumentsIn(at + 1);
    const std::vector<std::string> pieces = Split(function.expression, '@');
    if (pieces.size() != arguments.size() + 1 ||
        std::ranges::any_of(arguments, &std::span<const Token>::empty))
      continue;
    if (!arguments.empty()) TRY(BridgeLastArgument(query, function, arguments.back()));
    query.Replace(at, at + (arguments.empty() ? 3 : 2), pieces[0]);
    for (size_t i = 0; i < arguments.size(); ++i)
      query.Replace(query.IndexOf(arguments[i].back()) + 1, pieces[i + 1]);
    if (function.name.starts_with("collect_")) {
      query.Replace(close, ")");
      query.Append(EndOfAggregate(query, close), pieces[1].substr(1));
    }
    if (const size_t last = EndOfAggregate(query, close); IsWholeSelectItem(query, at, last)) {
      const std::string_view source = SourceOf(query.tokens().subspan(at, last + 1 - at));
      query.Append(last, " AS " + Quote(function.name == "explode" ? "col" : source, '"'));
    }
    break;
  }
  return {};
}

}  // namespace bergy
