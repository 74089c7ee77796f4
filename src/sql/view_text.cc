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

// Of the functions that only share a name, those that differ for everyday values.
std::string_view DifferenceInCall(const Token& name, const std::vector<std::span<const Token>>& arguments) {
  const size_t count = arguments.size();
  const std::string second = count > 1 && arguments[1].size() == 1 ? std::string(arguments[1][0].text) : "";
  if (name.Is("log") && count == 1) return "log, whose base is e in Spark and 10 here";
  if (name.Is("concat")) return "concat, which is null if a part is in Spark and not here";
  if (name.Is("regexp_replace")) return "regexp_replace, which replaces all matches in Spark and one here";
  if (name.IsAnyOf({"regexp_extract", "regexp_extract_all"}) && count == 2)
    return "regexp_extract without a group, which means the first in Spark and the whole match here";
  if (name.IsAnyOf({"dayofweek", "weekday"})) return "a day of the week, which Spark numbers otherwise";
  if (name.Is("split") &&
      (!second.starts_with('\'') || second.find_first_of(".|[(*+?^${") != std::string::npos))
    return "split, which takes a regular expression in Spark and plain text here";
  if (name.IsAnyOf({"substr", "substring"}) && count == 3 && second == "0")
    return "a substring from 0, which is one character shorter here";
  if (name.IsAnyOf({"trim", "ltrim", "rtrim"}) && count == 2)
    return "a trim with two arguments, which Spark takes in the other order";
  if (name.Is("element_at")) return "element_at, which gives a value in Spark and a list here";
  if (name.Is("array_position")) return "array_position, which gives 0 in Spark where it gives null here";
  return "";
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
  if (is_call && token.kind == Token::Kind::kWord) return DifferenceInCall(token, query.ArgumentsIn(at + 1));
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
