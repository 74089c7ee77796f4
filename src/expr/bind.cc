#include <algorithm>
#include <array>

#include "base/text.h"
#include "expr/expr.h"

namespace bergy {
namespace {

// Where a literal lies among the values that a column can hold.
struct Placement {
  enum class Kind : uint8_t { kAt, kJustAbove, kBelowAll, kAboveAll };
  Kind kind = Kind::kAt;
  Value value;
};

Result<Placement> Place(const Literal& literal, const Type& type, const TimeZone& zone) {
  const TypeId from = literal.type.id;
  if (!IsConvertible(from, type.id) || (type.id == TypeId::kString && from != TypeId::kString)) {
    return Invalid("a {} cannot be compared with {}", ToString(type),
                   FormatValue(literal.value, literal.type));
  }
  // A float widens to meet a double, and text or bytes of any length can be compared.
  const bool as_it_is = (IsFloating(from) && IsFloating(type.id)) || (IsBytes(from) && IsBytes(type.id));
  if (as_it_is) return Placement{Placement::Kind::kAt, literal.value};
  const auto convert = [&](Rounding rounding) {
    return ConvertValue(literal.value, literal.type, type, {rounding, zone});
  };
  const Result<Value> exact = convert(IsFloating(type.id) ? Rounding::kNearest : Rounding::kRefuse);
  if (exact) return Placement{Placement::Kind::kAt, *exact};
  if (const Result<Value> floor = convert(Rounding::kDown))
    return Placement{Placement::Kind::kJustAbove, *floor};
  if (!IsNumber(from) || IsFloating(type.id)) return Failure(exact.error());
  const bool negative = FormatValue(literal.value, literal.type).starts_with('-');
  return Placement{negative ? Placement::Kind::kBelowAll : Placement::Kind::kAboveAll};
}

Filter WithOp(Filter filter, Op op) {
  if (op == Op::kFalse) return {op};
  filter.op = op;
  return filter;
}

Result<Filter> BindList(Filter filter, const Expr& expr, const TimeZone& zone) {
  for (const Literal& literal : expr.literals) {
    if (IsNull(literal.value) && expr.op == Op::kNotIn) return Filter{Op::kFalse};
    if (IsNull(literal.value)) continue;
    Placement placement = TRY(Place(literal, filter.type, zone));
    if (placement.kind == Placement::Kind::kAt) filter.values.push_back(std::move(placement.value));
  }
  if (filter.values.empty()) return WithOp(filter, expr.op == Op::kIn ? Op::kFalse : Op::kNotNull);
  std::ranges::sort(filter.values, [](const Value& a, const Value& b) { return Compare(a, b) < 0; });
  return filter;
}

Result<Filter> BindOrdering(Filter filter, const Literal& literal, const TimeZone& zone) {
  if (IsNull(literal.value)) return Filter{Op::kFalse};
  const Placement placement = TRY(Place(literal, filter.type, zone));
  const bool wants_less = filter.op == Op::kLess || filter.op == Op::kLessOrEqual;
  if (placement.kind == Placement::Kind::kBelowAll || placement.kind == Placement::Kind::kAboveAll) {
    return WithOp(filter,
                  wants_less == (placement.kind == Placement::Kind::kAboveAll) ? Op::kNotNull : Op::kFalse);
  }
  if (placement.kind == Placement::Kind::kJustAbove) filter.op = wants_less ? Op::kLessOrEqual : Op::kGreater;
  filter.values = {placement.value};
  return filter;
}

Result<Filter> BindPredicate(const Expr& expr, const Field& field, const TimeZone& zone) {
  Filter filter{.op = expr.op, .field_id = field.id, .type = field.type};
  switch (expr.op) {
    case Op::kIsNull:
    case Op::kNotNull: return filter;
    case Op::kIsNan:
    case Op::kNotNan:
      if (!IsFloating(field.type.id)) return Invalid("a {} is never NaN", ToString(field.type));
      return filter;
    case Op::kIn:
    case Op::kNotIn: return BindList(filter, expr, zone);
    case Op::kStartsWith:
    case Op::kNotStartsWith:
      if (field.type.id != TypeId::kString)
        return Invalid("LIKE needs a string, not a {}", ToString(field.type));
      [[fallthrough]];
    default: return BindOrdering(filter, expr.literals.front(), zone);
  }
}

void CollectFieldIds(const Filter& filter, std::vector<int>& ids) {
  if (filter.is_predicate()) ids.push_back(filter.field_id);
  for (const Filter& child : filter.children) CollectFieldIds(child, ids);
}

std::string LiteralText(const Value& value, const Type& type) {
  const std::string text = FormatValue(value, type);
  if (type.id == TypeId::kBinary || type.id == TypeId::kFixed) return "X" + Quote(text, '\'');
  return type.id == TypeId::kBoolean || (IsNumber(type.id) && !IsNonFiniteText(text)) ? text
                                                                                      : Quote(text, '\'');
}

}  // namespace

Result<Filter> Bind(const Expr& expr, const Schema& schema, const TimeZone& zone) {
  if (expr.op == Op::kTrue || expr.op == Op::kFalse) return Filter{expr.op};
  if (expr.op == Op::kAnd || expr.op == Op::kOr) {
    std::vector<Filter> parts;
    for (const Expr& child : expr.children) parts.push_back(TRY(Bind(child, schema, zone)));
    return Connect(expr.op, std::move(parts));
  }
  const FieldPath column = TRY(ResolveColumn(schema.fields, expr.column));
  return At("column " + column.name, BindPredicate(expr, *column.field, zone));
}

std::vector<int> FieldIdsOf(const Filter& filter) {
  std::vector<int> ids;
  CollectFieldIds(filter, ids);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::string ToString(const Filter& filter, const Schema& schema) {
  // In the order of Op.
  static constexpr std::array<std::string_view, 16> kOpTexts = {
      "true", "false", " AND ", " OR ", "IS NULL", "IS NOT NULL", "IS NAN", "IS NOT NAN",
      "<",    ">=",    ">",     "<=",   "IN",      "NOT IN",      "LIKE",   "NOT LIKE"};
  const std::string_view op = kOpTexts[static_cast<size_t>(filter.op)];
  std::vector<std::string> parts;
  if (!filter.is_predicate()) {
    for (const Filter& child : filter.children) {
      parts.push_back(child.is_predicate() ? ToString(child, schema) : "(" + ToString(child, schema) + ")");
    }
    return parts.empty() ? std::string(op) : Join(parts, op);
  }
  const std::string column = FindField(schema.fields, filter.field_id).value_or(FieldPath{}).name;
  for (const Value& value : filter.values) parts.push_back(LiteralText(value, filter.type));
  if (parts.empty()) return std::format("{} {}", column, op);
  if (filter.op >= Op::kStartsWith) parts[0].insert(parts[0].size() - 1, "%");
  if (filter.op != Op::kIn && filter.op != Op::kNotIn) return std::format("{} {} {}", column, op, parts[0]);
  if (parts.size() == 1) return std::format("{} {} {}", column, filter.op == Op::kIn ? "=" : "<>", parts[0]);
  return std::format("{} {} ({})", column, op, Join(parts, ", "));
}

}  // namespace bergy
