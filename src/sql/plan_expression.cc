#include "sql/plan_expression.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "sql/vectors.h"

namespace bergy {
namespace {

// Unknown for a type that is not understood here, or that carries more, such as a collation.
Type PlanType(const Json& type) {
  static constexpr auto kTypes =
      std::to_array<std::pair<std::string_view, TypeId>>({{"BOOLEAN", TypeId::kBoolean},
                                                          {"INTEGER", TypeId::kInt},
                                                          {"BIGINT", TypeId::kLong},
                                                          {"FLOAT", TypeId::kFloat},
                                                          {"DOUBLE", TypeId::kDouble},
                                                          {"DATE", TypeId::kDate},
                                                          {"TIME", TypeId::kTime},
                                                          {"TIMESTAMP", TypeId::kTimestamp},
                                                          {"TIMESTAMP WITH TIME ZONE", TypeId::kTimestampTz},
                                                          {"TIMESTAMP_NS", TypeId::kTimestampNs},
                                                          {"VARCHAR", TypeId::kString},
                                                          {"UUID", TypeId::kUuid}});
  const std::string& name = type["id"].text;
  const Json& info = type["type_info"];
  if (name == "HUGEINT") return DecimalType(kMaxDecimalPrecision, 0);
  if (name == "DECIMAL")
    return DecimalType(ParseNumber<int>(info["width"].text).value_or(0),
                       ParseNumber<int>(info["scale"].text).value_or(0));
  const auto* const known = std::ranges::find(kTypes, name, [](const auto& pair) { return pair.first; });
  return {known == kTypes.end() || !info.is_null() ? TypeId::kUnknown : known->second};
}

std::optional<Int128> WideInteger(const Json& value) {
  if (value.kind == Json::Kind::kNumber) return ParseNumber<int64_t>(value.text);
  const auto upper = ParseNumber<int64_t>(value["upper"].text);
  const auto lower = ParseNumber<uint64_t>(value["lower"].text);
  if (!upper || !lower) return std::nullopt;
  return static_cast<Int128>((static_cast<Uint128>(*upper) << 64U) | *lower);
}

std::optional<Literal> LiteralOf(const Json& expression) {
  if (expression["expression_class"].text != "BOUND_CONSTANT") return std::nullopt;
  if (expression["value"]["is_null"].text == "true") return Literal{};
  const Type type = PlanType(expression["value"]["type"]);
  const Json& value = expression["value"]["value"];
  if (type.id == TypeId::kString && value.kind == Json::Kind::kString) return Literal{value.text, type};
  if (type.id == TypeId::kBoolean) return Literal{value.text == "true", type};
  if (IsFloating(type.id)) {
    const Result<Value> real = ParseValue(value.text, type, {Rounding::kNearest});
    return real ? std::optional<Literal>({*real, type}) : std::nullopt;
  }
  const std::optional<Int128> number = WideInteger(value);
  if (!number || type.id == TypeId::kUnknown || type.id == TypeId::kString) return std::nullopt;
  if (type.id == TypeId::kUuid)
    return Literal{DecimalToBytes(static_cast<Int128>(*number ^ kUuidSignBit), 16), type};
  return Literal{type.id == TypeId::kDecimal ? Value(*number) : Value(static_cast<int64_t>(*number)), type};
}

// Whether a cast leaves every value equal to what it was.
bool KeepsValues(const Type& from, const Type& to) {
  if (IsExactNumber(from.id) && IsExactNumber(to.id)) return to.scale >= from.scale;
  return to.id == TypeId::kDouble && (from.id == TypeId::kInt || from.id == TypeId::kFloat);
}

// A column, perhaps under a cast that changes its values.
struct Operand {
  PlanColumn column;
  std::optional<Type> cast;
};

std::optional<Operand> OperandOf(const Json& expression, const PlanColumns& inputs) {
  const bool is_cast =
      expression["expression_class"].text == "BOUND_CAST" && expression["try_cast"].text == "false";
  const std::optional<PlanColumn> column = ColumnOf(is_cast ? expression["child"] : expression, inputs);
  if (!column) return std::nullopt;
  const Type target = PlanType(expression["return_type"]);
  if (!is_cast || KeepsValues(column->type, target)) return Operand{*column};
  const auto is_simple_time = [](TypeId id) { return IsDateOrTimestamp(id) && !IsNanos(id); };
  return is_simple_time(column->type.id) && is_simple_time(target.id)
             ? std::optional<Operand>({*column, target})
             : std::nullopt;
}

class Translator {
 public:
  // What is not understood becomes `unsure`, which is true or false.
  Translator(const PlanColumns& inputs, const TimeZone& zone, Op unsure)
      : inputs_(inputs), is_utc_(zone.name() == "UTC"), unsure_{unsure} {}

  Expr Condition(const Json& expression, bool negated) const {
    const std::string& kind = expression["type"].text;
    const std::vector<Json>& children = expression["children"].items;
    const auto signed_op = [&](Op op) { return negated ? Opposite(op) : op; };
    if (kind == "CONJUNCTION_AND" || kind == "CONJUNCTION_OR") {
      std::vector<Expr> parts;
      for (const Json& child : children) parts.push_back(Condition(child, negated));
      return Connect(signed_op(kind == "CONJUNCTION_AND" ? Op::kAnd : Op::kOr), std::move(parts));
    }
    if (kind == "COMPARE_BETWEEN") {
      const Op from = expression["lower_inclusive"].text == "true" ? Op::kGreaterOrEqual : Op::kGreater;
      const Op to = expression["upper_inclusive"].text == "true" ? Op::kLessOrEqual : Op::kLess;
      return Connect<Expr>(signed_op(Op::kAnd),
                           {Predicate(signed_op(from), expression["input"], {&expression["lower"], 1}),
                            Predicate(signed_op(to), expression["input"], {&expression["upper"], 1})});
    }
    if (const std::optional<Op> op = ComparisonNamed(kind)) {
      if (!LiteralOf(expression["left"]))
        return Predicate(signed_op(*op), expression["left"], {&expression["right"], 1});
      return Predicate(signed_op(Mirrored(*op)), expression["right"], {&expression["left"], 1});
    }
    if (kind == "OPERATOR_NOT" && children.size() == 1) return Condition(children[0], !negated);
    if (const std::optional<Op> op = OperatorNamed(kind == "BOUND_FUNCTION" ? expression["name"].text : kind);
        op && !children.empty()) {
      return Predicate(signed_op(*op), children[0], std::span(children).subspan(1));
    }
    const std::optional<PlanColumn> flag = ColumnOf(expression, inputs_);
    if (!flag) return unsure_;
    const Literal wanted{!negated, PrimitiveType(TypeId::kBoolean)};
    return Expr{Op::kIn, flag->path, {wanted}};
  }

 private:
  static std::optional<Op> ComparisonNamed(const std::string& name) {
    if (name == "COMPARE_EQUAL") return Op::kIn;
    if (name == "COMPARE_NOTEQUAL") return Op::kNotIn;
    if (name == "COMPARE_LESSTHAN") return Op::kLess;
    if (name == "COMPARE_LESSTHANOREQUALTO") return Op::kLessOrEqual;
    if (name == "COMPARE_GREATERTHAN") return Op::kGreater;
    if (name == "COMPARE_GREATERTHANOREQUALTO") return Op::kGreaterOrEqual;
    return std::nullopt;
  }

  static std::optional<Op> OperatorNamed(const std::string& name) {
    if (name == "OPERATOR_IS_NULL") return Op::kIsNull;
    if (name == "OPERATOR_IS_NOT_NULL") return Op::kNotNull;
    if (name == "COMPARE_IN") return Op::kIn;
    if (name == "COMPARE_NOT_IN") return Op::kNotIn;
    if (name == "prefix" || name == "starts_with") return Op::kStartsWith;
    if (name == "isnan") return Op::kIsNan;
    return std::nullopt;
  }

  Expr Predicate(Op op, const Json& subject, std::span<const Json> constants) const {
    const std::optional<Operand> operand = OperandOf(subject, inputs_);
    if (!operand) return unsure_;
    // SQL sees such a column on the session's clock.
    if (operand->column.type.id == TypeId::kTimestampTzNs && !is_utc_) return unsure_;
    Expr expr{op, operand->column.path};
    for (const Json& constant : constants) {
      std::optional<Literal> literal = LiteralOf(constant);
      if (!literal) return unsure_;
      expr.literals.push_back(*std::move(literal));
    }
    if (expr.literals.empty() && op >= Op::kLess) return unsure_;
    return operand->cast ? ThroughTimeCast(expr, operand->column.type.id, operand->cast->id) : expr;
  }

  // CAST(ts AS DATE) = d holds for a range of ts. Outside UTC the range is widened by more than any offset.
  Expr ThroughTimeCast(const Expr& expr, TypeId from, TypeId to) const {
    constexpr Int128 kDay = kSecondsPerDay * 1'000'000;
    const Int128 slack = is_utc_ || HasZone(from) == HasZone(to) ? 0 : kDay;
    if (slack != 0 && unsure_.op == Op::kFalse) return unsure_;
    const Int128 unit = to == TypeId::kDate ? kDay : 1;
    const auto bound = [&](Op op, Int128 micros) {
      const auto narrowed = static_cast<int64_t>(micros);
      if (narrowed != micros) return unsure_;
      const Literal literal{narrowed,
                            PrimitiveType(HasZone(from) ? TypeId::kTimestampTz : TypeId::kTimestamp)};
      return Expr{op, expr.column, {literal}};
    };
    std::vector<Expr> ranges;
    for (const Literal& literal : expr.literals) {
      if (literal.type.id != to) return unsure_;
      const Int128 start = std::get<int64_t>(literal.value) * unit;
      const Expr lower = bound(Op::kGreaterOrEqual, (expr.op == Op::kGreater ? start + unit : start) - slack);
      const Expr upper = bound(Op::kLess, (expr.op == Op::kLess ? start : start + unit) + slack);
      if (expr.op == Op::kGreater || expr.op == Op::kGreaterOrEqual) return lower;
      if (expr.op == Op::kLess || expr.op == Op::kLessOrEqual) return upper;
      ranges.push_back(Connect<Expr>(Op::kAnd, {lower, upper}));
    }
    return expr.op == Op::kIn ? Connect(Op::kOr, std::move(ranges)) : unsure_;
  }

  const PlanColumns& inputs_;
  bool is_utc_;
  Expr unsure_;
};

}  // namespace

std::optional<PlanColumn> ColumnOf(const Json& expression, const PlanColumns& inputs) {
  if (expression["expression_class"].text == "BOUND_REF") {
    const size_t index = ParseNumber<size_t>(expression["index"].text).value_or(SIZE_MAX);
    return index < inputs.size() ? inputs[index] : std::nullopt;
  }
  const std::vector<Json>& arguments = expression["children"].items;
  if (expression["name"].text != "struct_extract" || arguments.size() != 2) return std::nullopt;
  std::optional<PlanColumn> column = ColumnOf(arguments[0], inputs);
  const std::optional<Literal> name = LiteralOf(arguments[1]);
  if (!column || column->type.id != TypeId::kStruct || !name || name->type.id != TypeId::kString)
    return std::nullopt;
  const std::optional<size_t> position = FindByName(column->type.fields, std::get<std::string>(name->value));
  if (!position) return std::nullopt;
  const Field member = column->type.fields[*position];
  column->path.push_back(member.name);
  column->type = member.type;
  return column;
}

Expr ImpliedCondition(const Json& expression, const PlanColumns& inputs, const TimeZone& zone) {
  return Translator(inputs, zone, Op::kTrue).Condition(expression, false);
}

Expr SufficientCondition(const Json& expression, const PlanColumns& inputs, const TimeZone& zone) {
  return Translator(inputs, zone, Op::kFalse).Condition(expression, false);
}

}  // namespace bergy
