#include "server/filter_json.h"

#include <map>

#include "base/text.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

// Java writes a date or a time that it has not bound yet as its number.
std::optional<Value> LiteralOf(const Json& given, const Type& type) {
  const Json& json = given.kind == Json::Kind::kObject ? given["value"] : given;
  const bool is_counted = type.id >= TypeId::kDate && type.id <= TypeId::kTimestampTz;
  if (is_counted && json.kind == Json::Kind::kNumber) {
    const std::optional<int64_t> number = ParseNumber<int64_t>(json.text);
    return number ? std::optional<Value>(*number) : std::nullopt;
  }
  const Result<Value> value = ValueFromJson(json, type);
  return value && !IsNull(*value) ? std::optional(*value) : std::nullopt;
}

class PredicateReader {
 public:
  PredicateReader(const Schema& schema, bool is_case_sensitive)
      : schema_(schema), is_case_sensitive_(is_case_sensitive) {}

  Result<Filter> Read(const Json& json, bool is_negated) const {
    static const std::map<std::string, Op, std::less<>> kOps = {{"true", Op::kTrue},
                                                                {"false", Op::kFalse},
                                                                {"and", Op::kAnd},
                                                                {"or", Op::kOr},
                                                                {"is-null", Op::kIsNull},
                                                                {"not-null", Op::kNotNull},
                                                                {"is-nan", Op::kIsNan},
                                                                {"not-nan", Op::kNotNan},
                                                                {"lt", Op::kLess},
                                                                {"lt-eq", Op::kLessOrEqual},
                                                                {"gt", Op::kGreater},
                                                                {"gt-eq", Op::kGreaterOrEqual},
                                                                {"eq", Op::kIn},
                                                                {"not-eq", Op::kNotIn},
                                                                {"in", Op::kIn},
                                                                {"not-in", Op::kNotIn},
                                                                {"starts-with", Op::kStartsWith},
                                                                {"not-starts-with", Op::kNotStartsWith}};
    const std::string& type = json.kind == Json::Kind::kBoolean ? json.text : json["type"].text;
    if (type == "not") return Read(json["child"], !is_negated);
    const auto known = kOps.find(type);
    if (known == kOps.end()) return Invalid("there is no predicate {}", Excerpt(type));
    const Op op = is_negated ? Opposite(known->second) : known->second;
    if (op == Op::kTrue || op == Op::kFalse) return Filter{op};
    if (op == Op::kAnd || op == Op::kOr)
      return Connect<Filter>(op, {TRY(Read(json["left"], is_negated)), TRY(Read(json["right"], is_negated))});
    return Leaf(op, json);
  }

 private:
  // The protocol had "term" and "value" before it had "child", "left" and "right".
  Result<std::optional<FieldPath>> ColumnOf(const Json& json) const {
    const std::string_view newer_key = json["child"].is_null() ? "left" : "child";
    const Json& term = json[json["term"].is_null() ? newer_key : "term"];
    if (term.is_null()) return Invalid("a predicate {} names no column", json["type"].text);
    if (term.kind == Json::Kind::kString && !json["term"].is_null())
      return FieldNamed(schema_, term.text, is_case_sensitive_);
    if (term["type"].text != "reference") return std::nullopt;
    if (term["id"].is_null())
      return FieldNamed(schema_, term[term["name"].is_null() ? "term" : "name"].text, is_case_sensitive_);
    return FindField(schema_.fields, ParseNumber<int>(term["id"].text).value_or(-1));
  }

  Result<Filter> Leaf(Op op, const Json& json) const {
    const std::optional<FieldPath> column = TRY(ColumnOf(json));
    if (!column || column->repeated || column->field->type.id >= TypeId::kUnknown) return Filter();
    Filter filter{op, column->field->id, column->field->type};
    const TypeId type = filter.type.id;
    if (op == Op::kIsNull || op == Op::kNotNull) return filter;
    if (op == Op::kIsNan || op == Op::kNotNan) {
      if (!IsFloating(type)) return Filter();
    } else {
      // Engines differ on the order of zeros, NaNs and UUIDs.
      if (IsFloating(type) || type == TypeId::kUuid || (op >= Op::kStartsWith && type != TypeId::kString))
        return Filter();
      if (!ReadValues(json, filter)) return Filter();
    }
    // To Iceberg a null differs from every value.
    const bool keeps_nulls = op == Op::kNotIn || op == Op::kNotStartsWith || op == Op::kNotNan;
    if (!keeps_nulls) return filter;
    Filter is_null{Op::kIsNull, filter.field_id, filter.type};
    return Connect<Filter>(Op::kOr, {std::move(filter), std::move(is_null)});
  }

  static bool ReadValues(const Json& json, Filter& filter) {
    const Json& list = json["values"].kind == Json::Kind::kObject ? json["values"]["values"] : json["values"];
    const Json& one = json[json["value"].is_null() ? "right" : "value"];
    const bool is_list = !list.items.empty() && (filter.op == Op::kIn || filter.op == Op::kNotIn);
    for (const Json& each : is_list ? std::span(list.items) : std::span(&one, 1)) {
      const std::optional<Value> value = LiteralOf(each, filter.type);
      if (!value) return false;
      filter.values.push_back(*value);
    }
    std::ranges::sort(filter.values, [](const Value& a, const Value& b) { return Compare(a, b) < 0; });
    return true;
  }

  const Schema& schema_;
  bool is_case_sensitive_;
};

}  // namespace

Result<FieldPath> FieldNamed(const Schema& schema, std::string_view name, bool is_case_sensitive) {
  const std::vector<FieldPath> all = AllFields(schema.fields);
  auto found = std::ranges::find(all, name, &FieldPath::name);
  if (found == all.end() && !is_case_sensitive)
    found =
        std::ranges::find_if(all, [&](const FieldPath& path) { return EqualsIgnoreCase(path.name, name); });
  if (found == all.end()) return Invalid("the table has no column {}", Excerpt(name));
  return *found;
}

Result<Filter> PruningFilterOf(const Json& predicate, const Schema& schema, bool is_case_sensitive) {
  return predicate.is_null() ? Filter() : PredicateReader(schema, is_case_sensitive).Read(predicate, false);
}

}  // namespace bergy
