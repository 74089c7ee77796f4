#include "sql/view_text.h"

#include "base/text.h"
#include "schema/number_text.h"
#include "schema/types.h"
#include "sql/rewrite.h"

namespace bergy {
namespace {

// Whether an ORDER BY that starts here decides more than the order of rows, and leaves some nulls unplaced.
bool OrderDependsOnNulls(const Rewrite& query, size_t at) {
  TokenCursor cursor(query.tokens());
  cursor.Rewind(at + 2);
  const std::span<const Token> keys = cursor.TakeUntil({")", "LIMIT", "OFFSET", "ROWS", "RANGE"});
  if (cursor.AtEnd()) return false;
  // Descending, both have nulls last.
  return std::ranges::any_of(SplitAtCommas(keys), [](std::span<const Token> key) {
    return !key.empty() && !key.back().IsAnyOf({"FIRST", "LAST", "DESC"});
  });
}

bool MayBeDecimal(const Token& token, const ScanSources& scans) {
  if (token.kind == Token::Kind::kNumber) return token.text.contains('.');
  return token.IsAnyOf({"DECIMAL", "NUMERIC"}) ||
         (token.is_name() && std::ranges::any_of(scans.sources, [&](const ScanSource& source) {
            const std::optional<size_t> column = FindByName(source.spec.columns, token.value());
            return column && HasType(source.spec.columns[*column].type, TypeId::kDecimal);
          }));
}

std::string_view DifferenceAt(const Rewrite& query, size_t at, bool has_decimals) {
  const Token& token = query[at];
  const Token& next = query[at + 1];
  const bool is_call = next.Is("(") && query.CloserOf(at + 1) < query.tokens().size();
  if (token.kind == Token::Kind::kQuotedName && token.text.starts_with('"'))
    return "text in double quotes, which is a string in Spark and a name here";
  if (token.kind == Token::Kind::kString && token.text.contains('\\'))
    return "a backslash in a string, which escapes in Spark and not here";
  if (token.Is("^")) return "^, which is exclusive or in Spark and a power here";
  if (token.Is("log") && is_call && query.ArgumentsIn(at + 1).size() == 1)
    return "log, whose base is e in Spark and 10 here";
  if (token.Is("concat") && is_call) return "concat, which is null if a part is in Spark and not here";
  if (token.Is("[") && next.kind != Token::Kind::kString &&
      (query[at - 1].is_name() || query[at - 1].IsAnyOf({")", "]"})))
    return "a list's index, which starts at 0 in Spark and at 1 here";
  if (token.Is("ORDER") && next.Is("BY") && OrderDependsOnNulls(query, at))
    return "an order that does not say NULLS FIRST or NULLS LAST";
  const bool is_cast = query[at - 1].Is("::") || (query[at - 1].Is("AS") && next.Is(")"));
  if (is_cast &&
      token.IsAnyOf({"INT", "INTEGER", "BIGINT", "LONG", "SMALLINT", "SHORT", "TINYINT", "BYTE"}) &&
      !query[at - 2].Is("NULL"))
    return "a cast to an integer, which cuts in Spark and rounds here";
  if (!token.IsAnyOf({"/", "%"})) return "";
  const std::optional<NumberText> divisor =
      next.kind == Token::Kind::kNumber ? ScanNumber(next.text) : std::nullopt;
  if (!divisor || divisor->digits.empty()) return "a division that may be by zero";
  return token.Is("/") && has_decimals
             ? "a division of decimals, which gives a decimal in Spark and a double here"
             : "";
}

}  // namespace

std::span<const Token> QueryOfView(std::span<const Token> tokens) {
  while (!tokens.empty() && tokens.back().Is(";")) tokens = tokens.first(tokens.size() - 1);
  return tokens;
}

std::string WithViewColumns(const View& view, const std::string& query) {
  const std::vector<Field>& fields = view.schema.fields;
  const std::vector<Token> tokens = Tokenize(view.sql);
  // Only a * can move columns, and each engine names computed ones in its own way.
  const bool has_star = std::ranges::adjacent_find(tokens, [](const Token& a, const Token& b) {
                          return b.Is("*") && a.IsAnyOf({"SELECT", "DISTINCT", ",", "."});
                        }) != tokens.end();
  const auto recorded = view.properties.find(kQueryColumnsKey);
  const std::vector<std::string> names =
      recorded != view.properties.end() ? Split(recorded->second, ',') : std::vector<std::string>();
  const bool by_name = (has_star || view.dialect == "bergy") && names.size() == fields.size() &&
                       !recorded->second.contains('(');
  std::vector<std::string> columns;
  for (size_t i = 0; i < fields.size(); ++i)
    columns.push_back(std::format("{} AS {}", by_name ? Quote(names[i], '"') : std::format("#{}", i + 1),
                                  Quote(fields[i].name, '"')));
  return std::format("(SELECT {} FROM ({}))", Join(columns, ", "), query);
}

std::string DialectDifferenceIn(const View& view, const ScanSources& scans) {
  const std::vector<Token> tokens = Tokenize(view.sql);
  const Rewrite query(QueryOfView(tokens));
  const bool has_decimals =
      std::ranges::any_of(tokens, [&](const Token& token) { return MayBeDecimal(token, scans); }) ||
      HasType(StructType(view.schema.fields), TypeId::kDecimal);
  for (size_t at = 0; at < query.tokens().size(); ++at) {
    if (const std::string_view difference = DifferenceAt(query, at, has_decimals); !difference.empty())
      return std::string(difference);
  }
  return "";
}

Status CheckReadable(const View& view, const ScanSources& scans) {
  const std::string difference =
      view.dialect == "bergy" || view.dialect == "duckdb" ? "" : DialectDifferenceIn(view, scans);
  if (difference.empty()) return {};
  return Unsupported("it is in the {} dialect and could give other rows here, since it has {}", view.dialect,
                     difference);
}

}  // namespace bergy
