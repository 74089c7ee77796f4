#include "sql/evaluate.h"

#include "base/text.h"
#include "columns/cells.h"
#include "columns/conform.h"
#include "sql/query.h"

namespace bergy {
namespace {

Status SkipOperand(TokenCursor& cursor) {
  while (cursor.Accept("-") || cursor.Accept("+")) {
  }
  const bool is_interval = cursor.Sees("INTERVAL");
  const bool is_word = cursor.Peek().kind == Token::Kind::kWord;
  if (cursor.AtEnd() || (cursor.Peek().kind == Token::Kind::kSymbol && !cursor.Sees("(")))
    return cursor.Unexpected("a value");
  if (!cursor.Sees("(")) cursor.Next();
  if (is_word && (cursor.Peek().kind == Token::Kind::kString ||
                  (is_interval && cursor.Peek().kind == Token::Kind::kNumber)))
    cursor.Next();
  if (cursor.Sees("(")) TRY(cursor.Parenthesized());
  std::string unit = Lower(cursor.Peek().text);
  if (unit.ends_with('s')) unit.pop_back();
  const Token singular{Token::Kind::kWord, unit};
  if (is_interval && singular.IsAnyOf({"year", "month", "week", "day", "hour", "minute", "second",
                                       "millisecond", "microsecond"}))
    cursor.Next();
  while (cursor.Accept("::")) TRY(cursor.Name("a type"));
  return {};
}

Result<Value> EvaluateNotNull(Session& session, std::span<const Token> expression, TypeId type) {
  Value value =
      TRY(EvaluateDatum(session, expression, {.name = std::string(SourceOf(expression)), .type = {type}}))
          .value;
  if (IsNull(value)) return Invalid("{} is null", Excerpt(SourceOf(expression)));
  return value;
}

}  // namespace

Result<std::span<const Token>> ParseSimpleExpression(TokenCursor& cursor) {
  const size_t start = cursor.position();
  TRY(SkipOperand(cursor));
  while (cursor.Peek().IsAnyOf({"+", "-", "*", "/", "||"})) {
    cursor.Next();
    TRY(SkipOperand(cursor));
  }
  return cursor.Since(start);
}

Result<Datum> EvaluateDatum(Session& session, std::span<const Token> expression, const Field& column) {
  const std::string query = std::format("SELECT ({})", SourceOf(expression));
  constexpr int kMostNestedExpressions = 16;
  if (session.open_expressions == kMostNestedExpressions)
    return Invalid("versions and arguments of tables nest deeper than {} levels", kMostNestedExpressions);
  ++session.open_expressions;
  const Result<QueryRows> result = RunQuery(session, Tokenize(query));
  --session.open_expressions;
  const ReaderPtr rows = TRY(result).rows;
  const BatchPtr batch = TRY(FromArrow(rows->Next()));
  if (!batch || batch->num_rows() != 1 || batch->num_columns() != 1)
    return Invalid("{} is not one value", Excerpt(SourceOf(expression)));
  const ConformRules rules{.conversion = {Rounding::kNearest, TRY(ZoneOf(session))}};
  return DatumAt(*TRY(ConformColumn(batch->column(0), *rows->schema()->field(0), column, rules)), 0);
}

Result<std::string> EvaluateText(Session& session, std::span<const Token> expression) {
  const bool is_literal = expression.size() == 1 && (expression[0].kind == Token::Kind::kString ||
                                                     expression[0].kind == Token::Kind::kNumber);
  if (!is_literal) return std::get<std::string>(TRY(EvaluateNotNull(session, expression, TypeId::kString)));
  std::string text = expression[0].value();
  if (expression[0].kind == Token::Kind::kNumber && Lower(text).ends_with('l')) text.pop_back();
  return text;
}

Result<int64_t> EvaluateMillis(Session& session, std::span<const Token> expression) {
  const std::string text = TRY(EvaluateText(session, expression));
  if (const Result<Value> millis = ParseValue(text, DecimalType(18, 3), {Rounding::kDown}))
    return static_cast<int64_t>(std::get<Int128>(*millis));
  const Value micros = TRY(ParseValue(text, {TypeId::kTimestampTz}, {Rounding::kDown, TRY(ZoneOf(session))}));
  return FloorDiv<int64_t>(std::get<int64_t>(micros), 1000);
}

}  // namespace bergy
