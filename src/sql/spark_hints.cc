#include "sql/spark_hints.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/rewrite.h"

namespace bergy {
namespace {

constexpr auto kSpellingsHere = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"add_months", "CAST(d + to_months(n) AS DATE)"},
    {"approx_percentile", "approx_quantile(x, 0.5)"},
    {"array_join", "array_to_string(list, separator)"},
    {"array_max", "list_max(list)"},
    {"array_min", "list_min(list)"},
    {"array_union", "list_distinct(list_concat(a, b))"},
    {"collect_list", "collect_list(x)"},
    {"date_format", "date_format(ts, 'yyyy-MM-dd')"},
    {"explode", "explode(list) in the select list"},
    {"explode_outer", "unnest(CASE WHEN len(list) > 0 THEN list ELSE [NULL] END)"},
    {"format_string", "printf(format, ...)"},
    {"from_utc_timestamp", "ts AT TIME ZONE 'Europe/Berlin'"},
    {"isnotnull", "x IS NOT NULL"},
    {"isnull", "x IS NULL"},
    {"json_tuple", "get_json_object(json, '$.a') for each member"},
    {"locate", "instr(text, part)"},
    {"months_between", "date_sub('month', earlier, later), which counts whole months"},
    {"percentile", "quantile_cont(x, 0.5)"},
    {"percentile_approx", "approx_quantile(x, 0.5), or quantile_disc(x, 0.5) for the exact one"},
    {"pmod", "(a % b + b) % b"},
    {"posexplode", "generate_subscripts(list, 1) - 1, unnest(list)"},
    {"regexp_like", "regexp_matches(text, pattern)"},
    {"rlike", "regexp_matches(text, pattern)"},
    {"sequence", "generate_series(first, last)"},
    {"sha2", "sha256(x)"},
    {"size", "size(list)"},
    {"slice", "list[first:last]"},
    {"sort_array", "list_sort(list, 'ASC', 'NULLS FIRST')"},
    {"to_unix_timestamp", "unix_timestamp(x)"},
    {"transform", "list_transform(list, lambda x: x + 1)"},
    {"unbase64", "from_base64(text)"},
});

// Spark's words at which, or just after which, DuckDB's parser stops.
std::string_view HintForSyntax(const Rewrite& query, size_t at, const std::string& message) {
  const auto stops_at = [&](size_t place) {
    return message.contains(std::format("at or near \"{}\"", query[place].text));
  };
  const Token& token = query[at];
  if (token.Is("LATERAL") && query[at + 1].Is("VIEW"))
    return "For LATERAL VIEW explode(list) t AS x, write CROSS JOIN unnest(list) AS t(x).";
  if (!token.IsAnyOf({"DIV", "RLIKE", "REGEXP"}) || !(stops_at(at) || stops_at(at + 1) || stops_at(at - 1)))
    return "";
  return token.Is("DIV") ? "For a DIV b, write a // b if both are integers."
                         : "RLIKE takes a pattern in single quotes; for any other, write "
                           "regexp_matches(text, pattern).";
}

}  // namespace

Error WithSparkHint(Error error, std::span<const Token> statement) {
  std::string& message = error.message;
  for (const auto& [name, spelling] : kSpellingsHere) {
    const size_t at = message.find(std::format("Function with name {} does not exist", name));
    if (at == std::string::npos) continue;
    // What follows is DuckDB's guess, which goes by the letters alone.
    message.resize(at);
    message += std::format("Function with name {} does not exist in this form; write {}", name, spelling);
    return error;
  }
  const bool is_syntax = message.contains("Parser Error");
  if (!is_syntax && !message.contains("Referenced column")) return error;
  const Rewrite query(statement);
  for (size_t at = 0; at < statement.size(); ++at) {
    const Token& token = statement[at];
    std::string hint(is_syntax ? HintForSyntax(query, at, message) : "");
    if (token.text.starts_with('"') && message.contains(std::format("Referenced column {}", token.text)))
      hint = std::format("Double quotes make a name; a string takes single quotes: {}",
                         Quote(token.value(), '\''));
    if (hint.empty()) continue;
    message.insert(std::min(message.find('\n'), message.size()), "\n" + hint);
    break;
  }
  return error;
}

bool ReplacesFirstMatchOnly(std::span<const Token> statement) {
  if (std::ranges::none_of(statement, [](const Token& token) { return token.Is("regexp_replace"); }))
    return false;
  const Rewrite query(statement);
  for (size_t at = 0; at < statement.size(); ++at) {
    if (!query[at].Is("regexp_replace") || !query[at + 1].Is("(")) continue;
    // In s.regexp_replace(…), s is the first argument.
    if (query.ArgumentsIn(at + 1).size() == (query[at - 1].Is(".") ? 2U : 3U)) return true;
  }
  return false;
}

}  // namespace bergy
