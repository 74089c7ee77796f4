#include "avro/avro_schema.h"

#include <algorithm>
#include <array>
#include <map>

#include <ranges>
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "schema/variant.h"

namespace bergy {
namespace {

// In the order of AvroType::Kind.
constexpr std::array<std::string_view, 13> kAvroKindNames = {"null",   "boolean", "int",    "long",  "float",
                                                             "double", "bytes",   "string", "fixed", "enum",
                                                             "record", "array",   "map"};

int NumberIn(const Json& json, std::string_view key) { return ParseNumber<int>(json[key].text).value_or(-1); }

// A logical type that is unknown, or on the wrong kind of value, counts for nothing, as Avro says.
AvroType WithLogicalType(AvroType type, const Json& json) {
  using enum AvroType::Kind;
  const std::string& name = json["logicalType"].text;
  const bool is_bytes = type.kind == kBytes || type.kind == kFixed;
  const bool is_integer = type.kind == kInt || type.kind == kLong;
  type.connect_name = json["connect.name"].text;
  if (name == "date" && type.kind == kInt) type.logical = {TypeId::kDate};
  if (name == "uuid" && (type.kind == kString || type.size == 16)) type.logical = {TypeId::kUuid};
  if (name == "map" && type.kind == kArray) type.logical = {TypeId::kMap};
  if (name == "variant" && type.kind == kRecord) type.logical = {TypeId::kVariant};
  if (name == "decimal" && is_bytes)
    type.logical = DecimalType(NumberIn(json, "precision"), std::max(NumberIn(json, "scale"), 0));
  if ((name == "time-millis" || name == "time-micros") && is_integer) type.logical = {TypeId::kTime};
  const std::string_view instant = std::string_view(name).substr(name.starts_with("local-") ? 6 : 0);
  if ((instant == "timestamp-millis" || instant == "timestamp-micros" || instant == "timestamp-nanos") &&
      is_integer) {
    const bool zoned = !name.starts_with("local-") && json["adjust-to-utc"].text != "false";
    type.logical = {zoned ? TypeId::kTimestampTz : TypeId::kTimestamp};
    if (name.ends_with("-nanos")) type.logical = {zoned ? TypeId::kTimestampTzNs : TypeId::kTimestampNs};
  }
  if (name.ends_with("-millis") && type.logical.id != TypeId::kUnknown) type.ticks_scale = 1000;
  return type;
}

class AvroSchemaParser {
 public:
  // `space` is the namespace of the record that the type is in.
  Result<AvroType> Parse(const Json& json, const std::string& space, int depth) {
    if (++nodes_ > kMaxAvroSchemaNodes || depth > 4 * kMaxTypeDepth || space.size() > kMaxAvroNamespaceBytes)
      return Corrupt("the Avro schema is too large, or recursive");
    if (json.kind == Json::Kind::kArray)
      return WithChildren({AvroType::Kind::kUnion}, json.items, space, depth);
    const Json& type = json.kind == Json::Kind::kObject ? json["type"] : json;
    if (type.kind == Json::Kind::kObject || type.kind == Json::Kind::kArray)
      return Parse(type, space, depth + 1);

    const auto* const known = std::ranges::find(kAvroKindNames, type.text);
    if (known == kAvroKindNames.end()) {
      auto named = named_.find(FullName(type.text, space));
      if (named == named_.end()) named = named_.find(ShortName(type.text));
      if (named == named_.end()) return Corrupt("the Avro schema has an unknown type {}", Excerpt(type.text));
      const Definition found = named->second;  // A copy, since parsing defines it again.
      return Parse(*found.json, found.space, depth + 1);
    }
    const auto kind = static_cast<AvroType::Kind>(known - kAvroKindNames.begin());
    const bool is_named = kind >= AvroType::Kind::kFixed && kind <= AvroType::Kind::kRecord;
    const std::string own_space = is_named ? Define(json, space) : "";
    AvroType parsed{kind, kind == AvroType::Kind::kFixed ? NumberIn(json, "size") : 0};
    if (kind == AvroType::Kind::kRecord) parsed = TRY(ParseRecord(json, own_space, depth));
    if (kind == AvroType::Kind::kArray || kind == AvroType::Kind::kMap) {
      const bool is_array = kind == AvroType::Kind::kArray;
      parsed = TRY(WithChildren({kind}, {&json[is_array ? "items" : "values"], 1}, space, depth));
      parsed.children[0].field_id = NumberIn(json, is_array ? "element-id" : "value-id");
      parsed.key_id = NumberIn(json, "key-id");
    }
    if (kind == AvroType::Kind::kEnum) {
      for (const Json& symbol : json["symbols"].items) parsed.children.push_back({.name = symbol.text});
      nodes_ += std::ssize(parsed.children);
    }
    return WithLogicalType(std::move(parsed), json);
  }

 private:
  static std::string ShortName(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  // It always has a dot, and so differs from every short name.
  static std::string FullName(const std::string& name, const std::string& space) {
    return name.contains('.') ? name : space + "." + name;
  }

  // Gives the type's own namespace.
  std::string Define(const Json& json, const std::string& space) {
    const Json& given = json["namespace"];
    const std::string name = FullName(json["name"].text, given.is_null() ? space : given.text);
    named_[name] = named_[ShortName(name)] = Definition{&json, space};
    return name.substr(0, name.rfind('.'));
  }

  Result<AvroType> WithChildren(AvroType type, std::span<const Json> children, const std::string& space,
                                int depth) {
    for (const Json& child : children) {
      type.children.push_back(TRY(Parse(child, space, depth + 1)));
      if (type.kind == AvroType::Kind::kUnion && type.children.back().kind == type.kind)
        return Corrupt("the Avro schema has a union directly within a union");
    }
    return type;
  }

  Result<AvroType> ParseRecord(const Json& json, const std::string& space, int depth) {
    AvroType record{AvroType::Kind::kRecord};
    for (const Json& field : json["fields"].items) {
      AvroType& child = record.children.emplace_back(TRY(Parse(field["type"], space, depth + 1)));
      child.name = field[field["iceberg-field-name"].is_null() ? "name" : "iceberg-field-name"].text;
      child.field_id = NumberIn(field, "field-id");
    }
    return record;
  }

  struct Definition {
    const Json* json = nullptr;
    std::string space;  // Around it.
  };

  // By full name, and for writers that are careless with namespaces, the latest by its short name too.
  std::map<std::string, Definition> named_;
  int64_t nodes_ = 0;
};

Json AvroTypeOf(const Field& field);

Json AvroRecordOf(std::string_view name, std::span<const Field> fields) {
  Json array = Json::Array();
  for (const Field& field : fields) {
    Json json = Json::Object().Set("name", AvroName(field.name)).Set("type", AvroTypeOf(field));
    if (!field.required) json.Set("default", Json());
    if (field.id >= 0) json.Set("field-id", field.id);
    if (AvroName(field.name) != field.name) json.Set("iceberg-field-name", field.name);
    array.Push(std::move(json));
  }
  return Json::Object().Set("type", "record").Set("name", name).Set("fields", std::move(array));
}

Json RequiredAvroTypeOf(const Field& field) {
  const Type& type = field.type;
  const auto logical = [](std::string_view physical, std::string_view name) {
    return Json::Object().Set("type", physical).Set("logicalType", name);
  };
  // A name may be defined only once in a schema, hence the id.
  const auto fixed = [&](int size) {
    return Json::Object()
        .Set("type", "fixed")
        .Set("name", std::format("fixed_{}", field.id))
        .Set("size", size);
  };
  if (IsTimestamp(type.id)) {
    return logical("long", IsNanos(type.id) ? "timestamp-nanos" : "timestamp-micros")
        .Set("adjust-to-utc", Json::Boolean(HasZone(type.id)));
  }
  switch (type.id) {
    case TypeId::kDate: return logical("int", "date");
    case TypeId::kTime: return logical("long", "time-micros");
    case TypeId::kUuid: return fixed(16).Set("logicalType", "uuid");
    case TypeId::kFixed: return fixed(type.length);
    case TypeId::kDecimal:
      return fixed(DecimalBytes(type.precision))
          .Set("logicalType", "decimal")
          .Set("precision", type.precision)
          .Set("scale", type.scale);
    case TypeId::kStruct: return AvroRecordOf(std::format("r{}", field.id), type.fields);
    case TypeId::kList:
      return Json::Object()
          .Set("type", "array")
          .Set("items", AvroTypeOf(type.fields[0]))
          .Set("element-id", type.fields[0].id);
    case TypeId::kMap:
      return logical("array", "map")
          .Set("items",
               AvroRecordOf(std::format("k{}_v{}", type.fields[0].id, type.fields[1].id), type.fields));
    case TypeId::kVariant:
      return AvroRecordOf(std::format("r{}", field.id), VariantParts()).Set("logicalType", "variant");
    case TypeId::kBinary:
    case TypeId::kGeometry:
    case TypeId::kGeography: return Json::String("bytes");
    default: return Json::String(ToString(type));
  }
}

Json AvroTypeOf(const Field& field) {
  if (field.type.id == TypeId::kUnknown) return Json::String("null");
  if (field.required) return RequiredAvroTypeOf(field);
  return Json::Array().Push(Json::String("null")).Push(RequiredAvroTypeOf(field));
}

Result<Type> NestedFromAvro(const AvroType& type) {
  std::vector<Field> children;
  for (const AvroType& child : type.children) children.push_back(TRY(FieldFromAvro(child)));
  if (type.kind == AvroType::Kind::kRecord) return StructType(std::move(children));
  if (type.kind == AvroType::Kind::kMap)
    return Type{.id = TypeId::kMap, .fields = {{type.key_id, "key", {TypeId::kString}, true}, children[0]}};
  if (type.logical.id != TypeId::kMap) return Type{.id = TypeId::kList, .fields = std::move(children)};
  if (type.children[0].kind != AvroType::Kind::kRecord || children[0].type.fields.size() != 2)
    return Corrupt("an Avro map needs a key and a value");
  children[0].type.fields[0].required = true;
  return Type{.id = TypeId::kMap, .fields = children[0].type.fields};
}

Result<Type> TypeFromAvro(const AvroType& type) {
  using enum TypeId;
  if (type.kind == AvroType::Kind::kUnion) {
    auto values = std::views::filter(
        type.children, [](const AvroType& branch) { return branch.kind != AvroType::Kind::kNull; });
    if (std::ranges::distance(values) > 1) return Unsupported("Iceberg has no type for an Avro union");
    return values.empty() ? Type() : TypeFromAvro(values.front());
  }
  if (type.kind >= AvroType::Kind::kRecord) return NestedFromAvro(type);
  if (type.logical.id != kUnknown)
    return ParsePrimitiveType(ToString(type.logical));  // Checks a decimal's digits.
  if (type.size < 0 || type.size > kMaxAvroFixedBytes)
    return Unsupported("an Avro fixed has {} bytes", type.size);
  // In the order of AvroType::Kind.
  constexpr std::array kPrimitives = {kUnknown, kBoolean, kInt,    kLong,  kFloat,
                                      kDouble,  kBinary,  kString, kFixed, kString};
  return Type{.id = kPrimitives[static_cast<size_t>(type.kind)], .length = type.size};
}

}  // namespace

Result<AvroType> ParseAvroSchema(std::string_view json) {
  const Result<Json> parsed = ParseJson(json);
  if (!parsed) return Corrupt("the Avro schema is {}", parsed.error().message);
  return AvroSchemaParser().Parse(*parsed, "", 0);
}

Result<Field> FieldFromAvro(const AvroType& type) {
  return Field{type.field_id, type.name, TRY(At(type.name, TypeFromAvro(type)))};
}

std::string AvroSchemaOf(std::string_view record_name, std::span<const Field> fields) {
  return ToString(AvroRecordOf(record_name, fields));
}

std::string AvroName(std::string_view name) {
  std::string legal = !name.empty() && IsDigit(name[0]) ? "_" : "";
  while (!name.empty()) {
    const char first = name[0];
    const char32_t code_point = TakeCodePoint(name);
    if (IsLetter(first) || IsDigit(first) || first == '_') {
      legal += first;
    } else {
      legal += std::format("_x{:X}", static_cast<uint32_t>(code_point));
    }
  }
  return legal;
}

}  // namespace bergy
