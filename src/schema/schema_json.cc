#include "schema/schema_json.h"

#include <cmath>

#include <algorithm>
#include "base/json_members.h"
#include "base/limits.h"
#include "base/text.h"
#include "schema/convert.h"

namespace bergy {
namespace {

Json TypeToJson(const Type& type);
Result<Type> TypeFromJson(const Json& json);

Json FieldsToJson(std::span<const Field> fields) {
  Json array = Json::Array();
  for (const Field& field : fields) {
    Json json = Json::Object();
    json.Set("id", field.id).Set("name", field.name).Set("required", Json::Boolean(field.required));
    json.Set("type", TypeToJson(field.type));
    if (!field.doc.empty()) json.Set("doc", field.doc);
    if (!field.initial_default.empty()) json.Set("initial-default", Json::Raw(field.initial_default));
    if (!field.write_default.empty()) json.Set("write-default", Json::Raw(field.write_default));
    array.Push(std::move(json));
  }
  return array;
}

Json TypeToJson(const Type& type) {
  if (!IsNested(type.id)) return Json::String(ToString(type));
  Json json = Json::Object();
  if (type.id == TypeId::kStruct) return json.Set("type", "struct").Set("fields", FieldsToJson(type.fields));
  const auto add = [&](const Field& field, const std::string& role) {
    json.Set(role + "-id", field.id).Set(role, TypeToJson(field.type));
    if (role != "key") json.Set(role + "-required", Json::Boolean(field.required));
  };
  json.Set("type", type.id == TypeId::kList ? "list" : "map");
  if (type.id == TypeId::kMap) add(type.fields.front(), "key");
  add(type.fields.back(), type.id == TypeId::kList ? "element" : "value");
  return json;
}

Result<std::vector<Field>> FieldsFromJson(std::span<const Json> array) {
  const auto text_of = [](const Json& json) { return json.is_null() ? "" : ToString(json); };
  std::vector<Field> fields;
  for (const Json& json : array) {
    JsonMembers members(json, "a schema's field");
    Field field{.id = members.Int("id"),
                .name = members.String("name"),
                .required = members.Boolean("required"),
                .doc = members.OptionalString("doc").value_or(""),
                .initial_default = text_of(members.Any("initial-default")),
                .write_default = text_of(members.Any("write-default"))};
    TRY(members.status());
    field.type = TRY(At("column " + field.name, TypeFromJson(members.Any("type"))));
    fields.push_back(std::move(field));
  }
  return fields;
}

Result<Type> TypeFromJson(const Json& json) {
  if (json.kind == Json::Kind::kString) return ParsePrimitiveType(json.text);
  JsonMembers members(json, "a type");
  const std::string kind = members.String("type");
  TRY(members.status());
  Type type;
  if (kind == "struct") {
    type = StructType(TRY(FieldsFromJson(members.Array("fields"))));
  } else if (kind == "list" || kind == "map") {
    type = kind == "list" ? ListType({}) : MapType({}, {});
    for (Field& field : type.fields) {
      field.id = members.Int(field.name + "-id");
      field.type = TRY(TypeFromJson(members.Any(field.name)));
      field.required = field.name == "key" || members.Boolean(field.name + "-required");
    }
  } else {
    return Unsupported("unknown type {}", Excerpt(kind));
  }
  TRY(members.status());
  return type;
}

// Format 3 allows several sources, though no known transform takes more than one.
template <typename LayoutField>
LayoutField ReadTerm(JsonMembers& members) {
  const std::vector<int> sources = members.Ints("source-ids");
  const std::string name = members.String("transform");
  if (sources.size() > 1)
    return {.source_id = sources[0], .transform = {Transform::Kind::kUnknown, 0, name, sources}};
  return {.source_id = sources.empty() ? members.Int("source-id") : sources[0],
          .transform = ParseTransform(name)};
}

Json& WriteTerm(Json& json, const Transform& transform, int source_id) {
  json.Set("transform", ToString(transform));
  if (transform.unknown_sources.empty()) return json.Set("source-id", source_id);
  Json ids = Json::Array();
  for (const int id : transform.unknown_sources) ids.Push(Json::Number(id));
  return json.Set("source-ids", std::move(ids));
}

Result<Datum> DatumFromJson(const Json& json, const Type& type, std::string Field::* which) {
  if (json.is_null() || !IsNested(type.id)) return TRY(ValueFromJson(json, type));
  const bool is_list = type.id == TypeId::kList;
  if (json.kind != (is_list ? Json::Kind::kArray : Json::Kind::kObject) ||
      json["keys"].items.size() != json["values"].items.size())
    return Corrupt("{} is not a {}", Excerpt(ToString(json)), ToString(type));
  Datum datum = Datum::Nested();
  if (type.id == TypeId::kStruct) {
    for (const Field& member : type.fields) {
      const std::string key = std::to_string(member.id);
      datum.children.push_back(TRY(std::ranges::contains(json.keys, key)
                                       ? DatumFromJson(json[key], member.type, which)
                                       : DefaultOf(member, which)));
    }
    return datum;
  }
  const std::vector<Json>& items = is_list ? json.items : json["values"].items;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!is_list)
      datum.children.push_back(TRY(DatumFromJson(json["keys"].items[i], type.fields[0].type, which)));
    datum.children.push_back(TRY(DatumFromJson(items[i], type.fields.back().type, which)));
  }
  return datum;
}

}  // namespace

Json ToJson(const Schema& schema) {
  Json json = Json::Object();
  json.Set("type", "struct").Set("schema-id", schema.id);
  if (!schema.identifier_field_ids.empty()) {
    Json ids = Json::Array();
    for (const int id : schema.identifier_field_ids) ids.Push(Json::Number(id));
    json.Set("identifier-field-ids", std::move(ids));
  }
  return json.Set("fields", FieldsToJson(schema.fields));
}

Json ToJson(const PartitionSpec& spec) {
  Json fields = Json::Array();
  for (const PartitionField& field : spec.fields) {
    Json json = Json::Object();
    fields.Push(WriteTerm(json.Set("name", field.name), field.transform, field.source_id)
                    .Set("field-id", field.field_id));
  }
  return Json::Object().Set("spec-id", spec.id).Set("fields", std::move(fields));
}

Json ToJson(const SortOrder& order) {
  Json fields = Json::Array();
  for (const SortField& field : order.fields) {
    Json json = Json::Object();
    WriteTerm(json, field.transform, field.source_id).Set("direction", field.descending ? "desc" : "asc");
    fields.Push(json.Set("null-order", field.nulls_first ? "nulls-first" : "nulls-last"));
  }
  return Json::Object().Set("order-id", order.id).Set("fields", std::move(fields));
}

Result<Schema> SchemaFromJson(const Json& json) {
  JsonMembers members(json, "a schema");
  Schema schema{.id = members.OptionalInt("schema-id").value_or(0),
                .identifier_field_ids = members.Ints("identifier-field-ids")};
  schema.fields = TRY(FieldsFromJson(members.Array("fields")));
  const std::string kind = members.String("type");
  TRY(members.status());
  if (kind != "struct") return Corrupt("a schema must be a struct, not {}", Excerpt(kind));
  for (const FieldPath& path : AllFields(schema.fields)) {
    if (path.positions.size() > kMaxTypeDepth)
      return Unsupported("types nest deeper than {} levels", kMaxTypeDepth);
  }
  return schema;
}

Result<PartitionSpec> SpecFromJson(const Json& json) {
  PartitionSpec spec;
  std::span<const Json> fields = json.items;
  if (json.kind != Json::Kind::kArray) {
    JsonMembers members(json, "a partition spec");
    spec.id = members.Int("spec-id");
    fields = members.Array("fields");
    TRY(members.status());
  }
  for (const Json& field : fields) {
    JsonMembers members(field, "a partition field");
    const int implied_id = kFirstPartitionFieldId + static_cast<int>(spec.fields.size());
    PartitionField& added = spec.fields.emplace_back(ReadTerm<PartitionField>(members));
    added.field_id = members.OptionalInt("field-id").value_or(implied_id);
    added.name = members.String("name");
    TRY(members.status());
  }
  return spec;
}

Result<SortOrder> SortOrderFromJson(const Json& json) {
  JsonMembers order_members(json, "a sort order");
  SortOrder order{.id = order_members.Int("order-id")};
  for (const Json& field : order_members.Array("fields")) {
    JsonMembers members(field, "a sort field");
    SortField& added = order.fields.emplace_back(ReadTerm<SortField>(members));
    added.descending = Lower(members.String("direction")) == "desc";
    added.nulls_first = Lower(members.String("null-order")) == "nulls-first";
    TRY(members.status());
  }
  TRY(order_members.status());
  return order;
}

Json ValueToJson(const Value& value, const Type& type) {
  if (IsNull(value)) return {};
  const std::string text = IsBytes(type.id) ? Lower(FormatValue(value, type)) : FormatValue(value, type);
  const bool is_finite = IsFloating(type.id) && std::isfinite(std::get<double>(value));
  return type.id == TypeId::kBoolean || IsInteger(type.id) || is_finite ? Json::Raw(text)
                                                                        : Json::String(text);
}

Result<Value> ValueFromJson(const Json& json, const Type& type) {
  if (json.is_null()) return Value();
  if (json.kind >= Json::Kind::kArray)
    return Invalid("{} is not a {}", Excerpt(ToString(json)), ToString(type));
  return ParseValue(
      json.text, type,
      {.rounding = IsFloating(type.id) ? Rounding::kNearest : Rounding::kRefuse, .text_is_hex = true});
}

Result<Datum> DefaultOf(const Field& field, std::string Field::* which) {
  if ((field.*which).empty()) return Datum();
  return At("the default of column " + field.name,
            DatumFromJson(TRY(ParseJson(field.*which)), field.type, which));
}

}  // namespace bergy
