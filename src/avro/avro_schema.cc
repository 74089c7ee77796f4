#include "avro/avro_schema.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/json.h"
#include "base/text.h"

namespace bergy {
namespace {

// In the order of AvroType::Kind.
constexpr std::array<std::string_view, 13> kAvroKindNames = {"null",   "boolean", "int",    "long",  "float",
                                                             "double", "bytes",   "string", "fixed", "enum",
                                                             "record", "array",   "map"};

class AvroSchemaParser {
 public:
  Result<AvroType> Parse(const Json& json, int depth) {
    // References to names are expanded, and a few lines could otherwise stand for billions of nodes.
    constexpr int kMaxNodes = 1'000'000;
    if (++nodes_ > kMaxNodes || depth > 4 * kMaxTypeDepth)
      return Corrupt("the Avro schema is too large, or recursive");
    if (json.kind == Json::Kind::kArray) return WithChildren({AvroType::Kind::kUnion}, json.items, depth);
    const Json& type = json.kind == Json::Kind::kObject ? json["type"] : json;
    if (type.kind == Json::Kind::kObject || type.kind == Json::Kind::kArray) return Parse(type, depth + 1);

    const auto* const known = std::ranges::find(kAvroKindNames, type.text);
    if (known == kAvroKindNames.end()) {
      const auto named = named_.find(ShortName(type.text));
      if (named == named_.end()) return Corrupt("the Avro schema has an unknown type {}", Excerpt(type.text));
      return Parse(*named->second, depth + 1);
    }
    const auto kind = static_cast<AvroType::Kind>(known - kAvroKindNames.begin());
    if (kind >= AvroType::Kind::kFixed && kind <= AvroType::Kind::kRecord)
      named_[ShortName(json["name"].text)] = &json;
    switch (kind) {
      case AvroType::Kind::kFixed: return AvroType{kind, ParseNumber<int>(json["size"].text).value_or(-1)};
      case AvroType::Kind::kArray: return WithChildren({kind}, {&json["items"], 1}, depth);
      case AvroType::Kind::kMap: return WithChildren({kind}, {&json["values"], 1}, depth);
      case AvroType::Kind::kRecord: return ParseRecord(json, depth);
      default: return AvroType{kind};
    }
  }

 private:
  static std::string ShortName(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  Result<AvroType> WithChildren(AvroType type, std::span<const Json> children, int depth) {
    for (const Json& child : children) type.children.push_back(TRY(Parse(child, depth + 1)));
    return type;
  }

  Result<AvroType> ParseRecord(const Json& json, int depth) {
    AvroType record{AvroType::Kind::kRecord};
    for (const Json& field : json["fields"].items) {
      AvroType& child = record.children.emplace_back(TRY(Parse(field["type"], depth + 1)));
      child.name = field["name"].text;
      child.field_id = ParseNumber<int>(field["field-id"].text).value_or(-1);
    }
    return record;
  }

  std::map<std::string, const Json*> named_;
  int nodes_ = 0;
};

Json AvroTypeOf(const Field& field);

Json AvroRecordOf(std::string_view name, std::span<const Field> fields) {
  Json array = Json::Array();
  for (const Field& field : fields) {
    Json json = Json::Object().Set("name", AvroName(field.name)).Set("type", AvroTypeOf(field));
    if (!field.required) json.Set("default", Json());
    json.Set("field-id", field.id);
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
    case TypeId::kBinary:
    case TypeId::kVariant:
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

}  // namespace

Result<AvroType> ParseAvroSchema(std::string_view json) {
  const Result<Json> parsed = ParseJson(json);
  if (!parsed) return Corrupt("the Avro schema is {}", parsed.error().message);
  return AvroSchemaParser().Parse(*parsed, 0);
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
