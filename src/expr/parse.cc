#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "base/tokens.h"
#include "expr/expr.h"

namespace bergy {
namespace {

Expr Negated(Expr expr) {
  expr.op = Opposite(expr.op);
  for (Expr& child : expr.children) child = Negated(std::move(child));
  return expr;
}

std::optional<Op> ComparisonOf(const Token& token) {
  if (token.IsAnyOf({"=", "=="})) return Op::kIn;
  if (token.IsAnyOf({"<>", "!="})) return Op::kNotIn;
  if (token.Is("<")) return Op::kLess;
  if (token.Is("<=")) return Op::kLessOrEqual;
  if (token.Is(">")) return Op::kGreater;
  if (token.Is(">=")) return Op::kGreaterOrEqual;
  return std::nullopt;
}

Result<Literal> NumberLiteral(const std::string& text) {
  if (const auto integer = ParseNumber<int64_t>(text)) return Literal{*integer, PrimitiveType(TypeId::kLong)};
  const std::optional<NumberText> number = ScanNumber(text);
  if (!number) return Invalid("{} is not a number", Excerpt(text));
  const int64_t scale = std::clamp<int64_t>(-number->exponent, 0, kMaxDecimalPrecision);
  Type type = DecimalType(kMaxDecimalPrecision, static_cast<int>(scale));
  if (const auto exact = ParseValue(text, type)) return Literal{*exact, type};
  type = PrimitiveType(TypeId::kDouble);
  return Literal{TRY(ParseValue(text, type, {Rounding::kNearest})), type};
}

class FilterParser {
 public:
  explicit FilterParser(std::span<const Token> tokens) : cursor_(tokens) {}

  Result<Expr> Whole() {
    Expr expr = TRY(Junction(Op::kOr, 0));
    if (!cursor_.AtEnd()) return cursor_.Unexpected("AND or OR");
    return expr;
  }

 private:
  Result<Expr> Junction(Op op, int depth) {
    std::vector<Expr> parts;
    for (bool more = true; more; more = cursor_.Accept(op == Op::kOr ? "OR" : "AND")) {
      parts.push_back(TRY(op == Op::kOr ? Junction(Op::kAnd, depth) : Factor(depth)));
    }
    return Connect(op, std::move(parts));
  }

  Result<Expr> Factor(int depth) {
    if (depth > kMaxFilterDepth) return Invalid("the filter nests deeper than {} levels", kMaxFilterDepth);
    if (cursor_.Accept("NOT")) return Negated(TRY(Factor(depth + 1)));
    if (cursor_.Accept("(")) {
      Expr inner = TRY(Junction(Op::kOr, depth + 1));
      TRY(cursor_.Expect(")"));
      return inner;
    }
    if (cursor_.Accept("TRUE")) return Expr{Op::kTrue};
    if (cursor_.Accept("FALSE")) return Expr{Op::kFalse};
    if (!cursor_.Peek().is_name() || SeesTypedLiteral()) return LiteralFirst();
    std::vector<std::string> column = TRY(cursor_.Dotted("a column"));
    if (cursor_.Sees("(")) {
      return Invalid("a filter compares columns with literals and has no functions such as {}(); SQL has",
                     column.back());
    }
    if (cursor_.AtEnd() || cursor_.Peek().IsAnyOf({"AND", "OR", ")"})) {
      return Expr{Op::kIn, column, {{true, PrimitiveType(TypeId::kBoolean)}}};
    }
    if (const auto op = ComparisonOf(cursor_.Peek())) {
      cursor_.Next();
      return Expr{*op, column, {TRY(NextLiteral())}};
    }
    const bool is_test = cursor_.Accept("IS");
    const bool negated = cursor_.Accept("NOT");
    Expr expr = TRY(is_test ? NullTest(column) : WordOperator(column));
    return negated ? Negated(std::move(expr)) : expr;
  }

  Result<Expr> LiteralFirst() {
    Literal literal = TRY(NextLiteral());
    const std::optional<Op> op = ComparisonOf(cursor_.Peek());
    if (!op) return cursor_.Unexpected("a comparison");
    cursor_.Next();
    return Expr{Mirrored(*op), TRY(cursor_.Dotted("a column")), {std::move(literal)}};
  }

  Result<Expr> NullTest(const std::vector<std::string>& column) {
    if (cursor_.Accept("NULL")) return Expr{Op::kIsNull, column};
    if (cursor_.Accept("NAN")) return Expr{Op::kIsNan, column};
    return cursor_.Unexpected("NULL or NAN");
  }

  Result<Expr> WordOperator(const std::vector<std::string>& column) {
    if (cursor_.Accept("IN (")) {
      Expr expr{Op::kIn, column};
      for (bool more = true; more; more = cursor_.Accept(",")) expr.literals.push_back(TRY(NextLiteral()));
      TRY(cursor_.Expect(")"));
      return expr;
    }
    if (cursor_.Accept("BETWEEN")) {
      Expr from{Op::kGreaterOrEqual, column, {TRY(NextLiteral())}};
      TRY(cursor_.Expect("AND"));
      return Connect<Expr>(Op::kAnd, {std::move(from), {Op::kLessOrEqual, column, {TRY(NextLiteral())}}});
    }
    if (!cursor_.Accept("LIKE")) return cursor_.Unexpected("a comparison, IN, BETWEEN, LIKE or IS");
    const std::string pattern = TRY(cursor_.String("a pattern"));
    const std::string prefix = pattern.substr(0, pattern.find_first_of("%_"));
    if (pattern != prefix && pattern != prefix + "%") {
      return Unsupported("a filter takes LIKE 'prefix%' but not {}; SQL takes any pattern", Excerpt(pattern));
    }
    return Expr{
        pattern == prefix ? Op::kIn : Op::kStartsWith, column, {{prefix, PrimitiveType(TypeId::kString)}}};
  }

  bool SeesTypedLiteral() const {
    return cursor_.Peek().IsAnyOf({"DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NTZ", "UUID"}) &&
           cursor_.Peek(1).kind == Token::Kind::kString;
  }

  Result<Literal> NextLiteral() {
    if (SeesTypedLiteral()) cursor_.Next();  // The text is read by its column's type in any case.
    const Token& token = cursor_.Peek();
    if (token.kind == Token::Kind::kString)
      return Literal{cursor_.Next().value(), PrimitiveType(TypeId::kString)};
    if (token.IsAnyOf({"TRUE", "FALSE"}))
      return Literal{cursor_.Next().Is("TRUE"), PrimitiveType(TypeId::kBoolean)};
    if (cursor_.Accept("NULL")) return Literal{};
    if (token.kind == Token::Kind::kBytes) {
      std::optional<std::string> bytes = FromHex(cursor_.Next().value());
      if (!bytes) return Invalid("{} is not hexadecimal", token.text);
      return Literal{*std::move(bytes), PrimitiveType(TypeId::kBinary)};
    }
    const std::string sign = !cursor_.Accept("+") && cursor_.Accept("-") ? "-" : "";
    if (cursor_.Peek().kind != Token::Kind::kNumber)
      return cursor_.Unexpected("a literal (text goes in single quotes)");
    return NumberLiteral(sign + cursor_.Next().value());
  }

  TokenCursor cursor_;
};

}  // namespace

Result<Expr> ParseExpr(std::string_view text) {
  const std::vector<Token> tokens = Tokenize(text);
  return tokens.empty() ? Expr{} : FilterParser(tokens).Whole();
}

}  // namespace bergy
