#include "ingest/schema_registry.h"

#include "avro/binary.h"
#include "base/http.h"
#include "base/text.h"
#include "schema/convert.h"
#include "storage/location.h"

namespace bergy {
namespace {

constexpr size_t kFrameBytes = 5;  // A zero, and the schema's id.

std::optional<int64_t> SchemaIdOf(std::string_view bytes) {
  if (bytes.size() < kFrameBytes || bytes[0] != 0) return std::nullopt;
  uint32_t id = 0;
  for (const unsigned char byte : bytes.substr(1, kFrameBytes - 1)) id = (id * 256) + byte;
  // It is signed. The registry would take a larger number for a wrong URL, and not for a missing schema.
  return static_cast<int32_t>(id);
}

Json JsonOfDatum(const Datum& datum, const Type& type) {
  if (datum.is_null()) return {};
  if (!datum.is_nested) {
    Json::Kind kind = IsNumber(type.id) ? Json::Kind::kNumber : Json::Kind::kString;
    if (type.id == TypeId::kBoolean) kind = Json::Kind::kBoolean;
    return {kind, FormatValue(datum.value, type)};
  }
  Json json = type.id == TypeId::kList ? Json::Array() : Json::Object();
  for (size_t i = 0; i < datum.children.size(); ++i) {
    if (type.id == TypeId::kStruct) json.keys.push_back(type.fields[i].name);
    if (type.id == TypeId::kMap)
      json.keys.push_back(FormatValue(datum.children[i++].value, type.fields[0].type));
    json.Push(JsonOfDatum(datum.children[i], type.fields[i % type.fields.size()].type));
  }
  return json;
}

}  // namespace

// Null for an id that it does not know.
Result<Json> SchemaRegistry::Request(int64_t id) const {
  constexpr int kUnknownSchema = 40403;
  const std::string url = JoinPath(url_, std::format("schemas/ids/{}", id));
  const HttpResponse response = TRY(HttpClient({}, context_).SendRepeatable({.url = url}));
  const Json answer = ParseJson(response.body).value_or({});
  if (response.status == 200 && !answer["schema"].is_null()) return answer;
  if (response.status == 404 && ParseNumber<int>(answer["error_code"].text) == kUnknownSchema) return Json();
  return IoError("{} answers with status {}{}", WithoutCredentials(url), response.status,
                 response.status == 401 || response.status == 403 ? "; check the user and password in its URL"
                                                                  : ", and no schema");
}

Result<SchemaRegistry::Entry> SchemaRegistry::EntryOf(const Json& answer) {
  if (answer.is_null()) return Invalid("the registry does not have it; is it the right one?");
  const std::string& kind = answer["schemaType"].text;
  if (kind == "JSON") return Entry();
  if (!kind.empty() && kind != "AVRO") return Invalid("{} is not supported", Excerpt(kind));
  if (!answer["references"].items.empty()) return Invalid("references to other schemas are not supported");
  AvroType avro = TRY(ParseAvroSchema(answer["schema"].text));
  avro.name = "the message";
  Type type = TRY(FieldFromAvro(avro)).type;
  auto schema = std::make_shared<const MessageSchema>(SchemaOfAvro(avro, type));
  return Entry{std::move(avro), std::move(type), std::move(schema)};
}

Status SchemaRegistry::Fetch(std::string_view bytes) {
  const std::optional<int64_t> id = SchemaIdOf(bytes);
  if (!id || url_.empty()) return {};
  if (const std::scoped_lock lock(mutex_); entries_.contains(*id)) return {};
  Learn(*id, TRY(At("the schema registry", Request(*id))));
  return {};
}

void SchemaRegistry::Learn(int64_t id, const Json& answer) {
  const std::scoped_lock lock(mutex_);
  entries_.emplace(id, EntryOf(answer));
}

Result<Message> SchemaRegistry::Parse(std::string_view bytes) const {
  const std::optional<int64_t> id = SchemaIdOf(bytes);
  if (!id) return Message{TRY(ParseMessageJson(bytes))};
  if (url_.empty()) return Invalid("it names schema {}, which needs --schema-registry URL", *id);
  std::unique_lock lock(mutex_);
  const Result<Entry>& entry = entries_.at(*id);
  lock.unlock();
  if (!entry) return Invalid("schema {}: {}", *id, entry.error().message);
  bytes.remove_prefix(kFrameBytes);
  if (!entry->avro) return Message{TRY(ParseMessageJson(bytes))};
  AvroDecoder decoder(bytes);
  AvroAllowance allowance(context_.memory_limit);
  const Datum datum = decoder.ReadDatum(*entry->avro, entry->type, allowance);
  if (allowance.is_spent()) return Invalid("the message's values would take more than the memory limit");
  if (!decoder.ok() || decoder.remaining() > 0) return Invalid("it is not Avro of its schema, {}", *id);
  Message message{JsonOfDatum(datum, entry->type), entry->schema};
  TRY(Interpret(message.value, *entry->schema));
  return message;
}

}  // namespace bergy
