#include "sql/dialect.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "schema/number_text.h"
#include "sql/date_patterns.h"
#include "sql/spark_functions.h"
#include "sql/sql_types.h"
#include "sql/transform_function.h"

namespace bergy {
namespace {

struct Call {
  size_t name;
  size_t close;
  std::vector<std::span<const Token>> arguments;

  size_t open() const { return name + 1; }
};

size_t PlaceAfter(const Rewrite& query, std::span<const Token> argument) {
  return query.IndexOf(argument.back()) + 1;
}

Status BridgeNamedStruct(Rewrite& query, const Call& call) {
  if (call.arguments.size() % 2 != 0) return Invalid("named_struct takes names and values in pairs");
  query.Replace(call.name, "struct_pack");
  for (size_t i = 0; i < call.arguments.size(); i += 2) {
    const std::span<const Token> name = call.arguments[i];
    if (name.size() != 1 || name[0].kind != Token::Kind::kString) {
      return Invalid("named_struct needs a name in single quotes, not {}", Excerpt(SourceOf(name)));
    }
    query.Replace(query.IndexOf(name[0]), Quote(name[0].value(), '"'));
    query.Replace(PlaceAfter(query, name), " := ");
  }
  return {};
}

Status BridgeMap(Rewrite& query, const Call& call) {
  const auto is_list = [](std::span<const Token> argument) { return argument[0].Is("["); };
  // map([keys], [values]) can only be DuckDB's, since Spark has no such brackets.
  if (call.arguments.empty() || (call.arguments.size() == 2 && std::ranges::all_of(call.arguments, is_list)))
    return {};
  if (call.arguments.size() % 2 != 0) return Invalid("map takes keys and values in pairs");
  query.Replace(call.open(), " {(");
  for (size_t i = 0; i + 1 < call.arguments.size(); ++i)
    query.Replace(PlaceAfter(query, call.arguments[i]), i % 2 == 0 ? "): (" : "), (");
  query.Replace(call.close, ")}");
  return {};
}

Status BridgeToDate(Rewrite& query, const Call& call) {
  const bool has_pattern = call.arguments.size() == 2 && call.arguments[1].size() == 1 &&
                           call.arguments[1][0].kind == Token::Kind::kString;
  if (call.arguments.size() != 1 && !has_pattern)
    return Invalid("to_date takes a value, and perhaps a pattern in single quotes");
  query.Replace(call.name, has_pattern ? "CAST(strptime" : "CAST(");
  if (has_pattern)
    query.Replace(call.close - 1, TRY(DuckDateFormat(query[call.close - 1].value(), PatternUse::kParse)));
  query.Append(call.close, " AS DATE)");
  return {};
}

// DuckDB would move text that has an offset to UTC's clock, while a timestamptz_ns is on the session's.
void RefuseOffsetsInCast(Rewrite& query, const Call& call, size_t as) {
  query.Append(call.open(), "list_transform([");
  query.Replace(as, R"sql(], lambda bergy_v: CASE WHEN regexp_matches(typeof(bergy_v), 'VARCHAR|JSON')
    AND regexp_matches(CAST(bergy_v AS VARCHAR), ':\d\d(\.\d*)?\s*(Z|UTC|[-+]\d)')
    THEN error('text with an offset can be cast to TIMESTAMPTZ_NS only after SET TIME ZONE ''UTC'' is run')
    ELSE bergy_v END)[1] AS)sql");
}

Status BridgeCast(Rewrite& query, const Call& call, const TimeZone& zone) {
  size_t as = call.close;
  for (size_t i = call.open() + 1; i < call.close;
       i = query[i].IsAnyOf({"(", "[", "{"}) ? query.CloserOf(i) + 1 : i + 1) {
    if (query[i].Is("AS")) as = i;
  }
  // DuckDB's small integers overflow where Spark's do, and should stay small.
  if (as == call.close || query[as + 1].IsAnyOf({"TINYINT", "SMALLINT", "SHORT"})) return {};
  TokenCursor cursor(query.tokens().subspan(as + 1, call.close - as - 1));
  // A type that is not known here may be one of DuckDB's own.
  const Result<Type> type = ParseSqlType(cursor);
  if (!type || !cursor.AtEnd()) return {};
  query.Replace(as + 1, call.close, DuckTypeName(*type));
  if (zone.name() != "UTC" && HasType(*type, TypeId::kTimestampTzNs)) RefuseOffsetsInCast(query, call, as);
  return {};
}

// variant_get(v, '$.a', 'int').
Status BridgeVariantGet(Rewrite& query, const Call& call) {
  if (call.arguments.size() == 2) {
    query.Replace(call.name, "json_extract");
    return {};
  }
  if (call.arguments.size() != 3 || call.arguments[2].size() != 1 ||
      call.arguments[2][0].kind != Token::Kind::kString)
    return Invalid("variant_get takes a variant, a path, and perhaps a type in single quotes");
  const std::string spelling = call.arguments[2][0].value();
  const std::vector<Token> tokens = Tokenize(spelling);
  TokenCursor cursor(tokens);
  const Type type = TRY(ParseSqlType(cursor));
  TRY(cursor.ExpectEnd());
  query.Replace(call.name, std::format("{}({}", query[call.name].Is("variant_get") ? "CAST" : "TRY_CAST",
                                       type.id >= TypeId::kVariant ? "json_extract" : "json_extract_string"));
  query.Replace(call.close - 2, call.close + 1, std::format(") AS {})", DuckTypeName(type)));
  return {};
}

// system.bucket(16, id), perhaps with the catalog's name in front.
Status BridgeTransform(Rewrite& query, const Call& call) {
  std::string name = Lower(query[call.name].text);
  if (name.ends_with('s')) name.pop_back();
  const bool has_width = name == "bucket" || name == "truncate";
  if (!has_width && name != "year" && name != "month" && name != "day" && name != "hour") return {};
  if (call.arguments.size() != (has_width ? 2 : 1))
    return Invalid("system.{} takes {}", query[call.name].text,
                   has_width ? "a width and a value" : "one value");
  const size_t first = call.name - (query[call.name - 3].Is(".") ? 4 : 2);
  query.Replace(first, call.open() + 1,
                std::format("{}({}('{}', {}", name == "truncate" ? "cast_to_type" : "CAST",
                            kTransformFunction, name, has_width ? "" : "0, "));
  if (name == "truncate") {
    // The value is written twice, the second time for its type, so each level of nesting doubles the text.
    constexpr size_t kLongestNested = 32 << 10;
    const std::string value = query.Text(query.IndexOf(call.arguments[1][0]), call.close);
    if (value.size() > kLongestNested && value.contains(kTransformFunction))
      return Invalid("system.truncate is nested too deeply");
    query.Append(call.close, ", " + value + ")");
  } else {
    query.Append(call.close, name == "day" ? " AS DATE)" : " AS INTEGER)");
  }
  return {};
}

Status BridgeCall(Rewrite& query, size_t at, const TimeZone& zone) {
  const size_t close = query.CloserOf(at + 1);
  if (close == query.tokens().size()) return {};
  const Token& name = query[at];
  const bool is_transform = query[at - 1].Is(".") && query[at - 2].Is("system");
  const bool is_bridged =
      name.IsAnyOf({"CAST", "TRY_CAST", "named_struct", "map", "to_date", "nvl", "array", "struct",
                    "current_timestamp", "current_date", "parse_json", "variant_get", "try_variant_get"});
  if (!is_transform && (!is_bridged || query[at - 1].IsAnyOf({".", "::", "AS"}))) return {};
  const Call call{at, close, query.ArgumentsIn(at + 1)};
  if (std::ranges::any_of(call.arguments, &std::span<const Token>::empty)) return {};
  if (is_transform) return BridgeTransform(query, call);
  if (name.IsAnyOf({"CAST", "TRY_CAST"})) return BridgeCast(query, call, zone);
  if (name.Is("named_struct")) return BridgeNamedStruct(query, call);
  if (name.Is("map")) return BridgeMap(query, call);
  if (name.Is("to_date")) return BridgeToDate(query, call);
  if (name.IsAnyOf({"variant_get", "try_variant_get"})) return BridgeVariantGet(query, call);
  if (name.Is("parse_json")) query.Replace(at, "json");
  // As a type, STRUCT(a INT) is also ROW(a INT).
  if (name.Is("struct")) query.Replace(at, "row");
  if (name.Is("nvl")) query.Replace(at, "ifnull");
  if (name.Is("array") && !query[at + 2].IsAnyOf({"SELECT", "WITH", "FROM"})) query.Replace(at, "list_value");
  if (name.IsAnyOf({"current_timestamp", "current_date"}) && call.arguments.empty())
    query.Replace(at + 1, close + 1, "");
  return {};
}

// 10L, 1.5D. DuckDB would take the letter for the column's name.
void BridgeNumber(Rewrite& query, size_t at) {
  static constexpr auto kSuffixes = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"bd", ""}, {"l", "BIGINT"}, {"s", "SMALLINT"}, {"y", "TINYINT"}, {"d", "DOUBLE"}, {"f", "FLOAT"}});
  const std::string text = Lower(query[at].text);
  for (const auto& [suffix, type] : kSuffixes) {
    const std::string digits = text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : "";
    if (!ScanNumber(digits)) continue;
    query.Replace(at, type.empty() ? digits : std::format("CAST({} AS {})", digits, type));
  }
}

Status BridgeToken(Rewrite& query, size_t at, const TimeZone& zone) {
  const Token& token = query[at];
  if (token.kind == Token::Kind::kQuotedName) query.Replace(at, Quote(token.value(), '"'));
  if (token.kind == Token::Kind::kNumber) BridgeNumber(query, at);
  if (token.kind == Token::Kind::kBytes) {
    if (!FromHex(token.value())) return Invalid("{} needs pairs of hexadecimal digits", Excerpt(token.text));
    query.Replace(at, std::format("unhex('{}')", token.value()));
  }
  if (token.Is("<=>")) query.Replace(at, " IS NOT DISTINCT FROM ");
  if (token.Is("LEFT") && query[at + 1].IsAnyOf({"SEMI", "ANTI"})) query.Replace(at, "");
  // Elsewhere these words may be the names of columns.
  const bool is_type = query[at - 1].Is("::") || query[at + 1].kind == Token::Kind::kString;
  if (is_type && token.IsAnyOf({"TIMESTAMP", "TIMESTAMP_LTZ"}) && !query[at + 1].IsAnyOf({"WITH", "WITHOUT"}))
    query.Replace(at, "TIMESTAMPTZ");
  if (is_type && token.Is("TIMESTAMP_NTZ")) query.Replace(at, "TIMESTAMP");
  if (token.kind != Token::Kind::kWord) return {};
  TRY(BridgeSparkFunction(query, at));
  return query[at + 1].Is("(") ? BridgeCall(query, at, zone) : Status();
}

}  // namespace

Status BridgeDialect(Rewrite& query, const TimeZone& zone) {
  // From the end, so that a call's arguments are done before the call.
  for (size_t at = query.tokens().size(); at-- > 0;) {
    if (!query.IsReplaced(at)) TRY(BridgeToken(query, at, zone));
  }
  return {};
}

}  // namespace bergy
