#include "ingest/connect_types.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "columns/batches.h"
#include "schema/convert.h"

namespace bergy {
namespace {

constexpr std::string_view kConnectDecimal = "org.apache.kafka.connect.data.Decimal";
constexpr std::string_view kAnyScaleDecimal = "io.debezium.data.VariableScaleDecimal";

struct CountedTime {
  std::string_view name;
  TypeId type;
  int64_t times = 1;  // What makes the count one of the type's ticks.
  int64_t over = 1;
};

constexpr auto kCountedTimes = std::to_array<CountedTime>({
    {"io.debezium.time.Date", TypeId::kDate},
    {"io.debezium.time.Time", TypeId::kTime, 1000},
    {"io.debezium.time.MicroTime", TypeId::kTime},
    {"io.debezium.time.NanoTime", TypeId::kTime, 1, 1000},
    {"io.debezium.time.Timestamp", TypeId::kTimestamp, 1000},
    {"io.debezium.time.MicroTimestamp", TypeId::kTimestamp},
    {"io.debezium.time.NanoTimestamp", TypeId::kTimestampNs},
    {"io.debezium.time.ZonedTimestamp", TypeId::kTimestampTz},
    {"org.apache.kafka.connect.data.Date", TypeId::kDate},
    {"org.apache.kafka.connect.data.Time", TypeId::kTime, 1000},
    {"org.apache.kafka.connect.data.Timestamp", TypeId::kTimestampTz, 1000},
});

const CountedTime* CountedTimeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kCountedTimes, name, &CountedTime::name);
  return found == kCountedTimes.end() ? nullptr : found;
}

MessageSchema WithLogical(MessageSchema schema, const std::string& name) {
  schema.logical = name;
  if (const CountedTime* time = CountedTimeNamed(name)) schema.type = {time->type};
  // No decimal type holds every scale.
  if (name == kAnyScaleDecimal) schema.type = {TypeId::kString};
  return schema;
}

Result<Json> TimeOfCount(const std::string& text, const CountedTime& time) {
  const std::optional<int64_t> count = ParseNumber<int64_t>(text);
  int64_t ticks = 0;
  const int64_t most = time.type == TypeId::kDate ? INT32_MAX : INT64_MAX;
  if (!count || *count % time.over != 0 || __builtin_mul_overflow(*count / time.over, time.times, &ticks) ||
      ticks > most || ticks < -most ||
      (time.type == TypeId::kTime && (ticks < 0 || ticks >= kSecondsPerDay * 1'000'000)))
    return Invalid("{} as {} does not fit {}", Excerpt(text), time.name, ToString(Type{time.type}));
  return Json::String(FormatValue(ticks, {time.type}));
}

Result<Json> DecimalOfHex(const std::string& hex, std::optional<int> scale) {
  constexpr int kMostScale = 1000;
  const std::string bytes = FromHex(hex).value_or("");
  if (bytes.empty() || bytes.size() > sizeof(Int128) || !scale || *scale < -kMostScale || *scale > kMostScale)
    return Invalid("the bytes {} are no decimal of up to 38 digits", Excerpt(hex));
  const std::string digits = FormatDecimal(DecimalFromBytes(bytes), std::max(*scale, 0));
  return Json{Json::Kind::kNumber, digits + std::string(digits == "0" ? 0 : std::max(-*scale, 0), '0')};
}

Result<Json> HexOfBase64(const std::string& text) {
  const std::string bytes = arrow::util::base64_decode(text).ValueOr("");
  if (arrow::util::base64_encode(bytes) != text) return Invalid("{} is not base64", Excerpt(text));
  return Json::String(ToHex(bytes));
}

}  // namespace

const MessageSchema* MessageSchema::Member(std::string_view member) const {
  const auto found = std::ranges::find(children, member, &MessageSchema::name);
  return found == children.end() ? nullptr : &*found;
}

MessageSchema SchemaOfConnect(const Json& schema) {
  using enum TypeId;
  static const std::map<std::string_view, TypeId> kTypes = {
      {"boolean", kBoolean}, {"int8", kInt},     {"int16", kInt},     {"int32", kInt},
      {"int64", kLong},      {"float", kFloat},  {"float32", kFloat}, {"double", kDouble},
      {"float64", kDouble},  {"bytes", kBinary}, {"struct", kStruct}, {"array", kList}};
  const std::string& kind = schema["type"].text;
  MessageSchema result{.name = schema["field"].text,
                       .type = {kTypes.contains(kind) ? kTypes.at(kind) : kString},
                       .is_base64 = kind == "bytes"};
  for (const Json& field : schema["fields"].items) result.children.push_back(SchemaOfConnect(field));
  if (kind == "array") result.children = {SchemaOfConnect(schema["items"])};
  // Other maps come as lists of pairs, and stay JSON text.
  if (kind == "map" && schema["keys"]["type"].text == "string") {
    result.type = {kMap};
    result.children = {SchemaOfConnect(schema["keys"]), SchemaOfConnect(schema["values"])};
  }
  if (schema["name"].text != kConnectDecimal) return WithLogical(std::move(result), schema["name"].text);
  const Json& parameters = schema["parameters"];
  const int scale = ParseNumber<int>(parameters["scale"].text).value_or(0);
  const int precision =
      ParseNumber<int>(parameters["connect.decimal.precision"].text).value_or(kMaxDecimalPrecision);
  const bool fits = scale >= 0 && scale <= kMaxDecimalPrecision;
  result.type = {.id = fits ? kDecimal : kString,
                 .precision = std::clamp(std::max(precision, scale), 1, kMaxDecimalPrecision),
                 .scale = scale};
  result.logical = kConnectDecimal;
  return result;
}

MessageSchema SchemaOfAvro(const AvroType& avro, const Type& type) {
  if (avro.kind == AvroType::Kind::kUnion) {
    for (const AvroType& branch : avro.children) {
      if (branch.kind != AvroType::Kind::kNull) return SchemaOfAvro(branch, type);
    }
  }
  MessageSchema result{.type = IsNested(type.id) ? Type{type.id} : type};
  for (size_t i = 0; i < type.fields.size(); ++i) {
    const Field& field = type.fields[i];
    const bool is_plain = type.id == TypeId::kMap && (i == 0 || avro.kind != AvroType::Kind::kMap);
    result.children.push_back(
        is_plain ? MessageSchema{.type = field.type}
                 : SchemaOfAvro(avro.children[type.id == TypeId::kStruct ? i : 0], field.type));
    result.children.back().name = field.name;
  }
  // Avro's own logical types are decoded already.
  return avro.logical.id == TypeId::kUnknown ? WithLogical(std::move(result), avro.connect_name) : result;
}

Type TableTypeOf(const MessageSchema& schema) {
  if (schema.type.id == TypeId::kString) return {TypeId::kString};
  if (!IsNested(schema.type.id) || !schema.type.fields.empty()) return schema.type;
  if (schema.type.id == TypeId::kList) return ListType(TableTypeOf(schema.children[0]));
  if (schema.type.id == TypeId::kMap)
    return MapType(TableTypeOf(schema.children[0]), TableTypeOf(schema.children[1]));
  std::vector<Field> members;
  for (const MessageSchema& child : schema.children) members.push_back({0, child.name, TableTypeOf(child)});
  return StructType(std::move(members));
}

Status Interpret(Json& value, const MessageSchema& schema) {
  for (size_t i = 0; i < value.items.size() && !schema.children.empty(); ++i) {
    const bool is_member = !IsRepeated(schema.type.id) && !value.keys.empty();
    const MessageSchema* child = is_member ? schema.Member(value.keys[i]) : &schema.children.back();
    Status inner = child != nullptr ? Interpret(value.items[i], *child) : Status();
    if (!inner) return is_member ? Invalid("{}: {}", value.keys[i], inner.error().message) : inner;
  }
  const bool is_string = value.kind == Json::Kind::kString;
  if (schema.is_base64 && is_string) value = TRY(HexOfBase64(value.text));
  if (schema.logical.empty() || value.is_null()) return {};
  if (schema.logical == kConnectDecimal && is_string)
    value = TRY(DecimalOfHex(value.text, schema.type.scale));
  if (schema.logical == kAnyScaleDecimal)
    value = TRY(DecimalOfHex(value["value"].text, ParseNumber<int>(value["scale"].text)));
  if (const CountedTime* time = CountedTimeNamed(schema.logical); time != nullptr && !is_string)
    value = TRY(TimeOfCount(value.text, *time));
  return {};
}

}  // namespace bergy
