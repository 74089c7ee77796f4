#include "ingest/event.h"

#include <algorithm>

#include "base/text.h"
#include "load/json_rows.h"

namespace bergy {
namespace {

Json TakeMember(Json& object, std::string_view key) {
  const auto found = std::ranges::find(object.keys, key);
  return found == object.keys.end() ? Json() : std::move(object.items[found - object.keys.begin()]);
}

// Kafka Connect's JSON has its schema in each message, unless that is turned off.
bool HasConnectEnvelope(const Json& value) {
  return value.keys.size() == 2 && std::ranges::contains(value.keys, "payload") &&
         std::ranges::contains(value.keys, "schema");
}

Result<Message> WithoutConnectEnvelope(Message message) {
  if (!HasConnectEnvelope(message.value)) return message;
  Message inner{TakeMember(message.value, "payload")};
  if (message.value["schema"].is_null()) return inner;
  inner.schema = std::make_shared<MessageSchema>(SchemaOfConnect(message.value["schema"]));
  TRY(Interpret(inner.value, *inner.schema));
  return inner;
}

// Nothing if the row has no value in any of the key's columns, or lacks one of them.
std::optional<Json> KeyOfRow(const Json& row, std::span<const Field> key) {
  Json only = Json::Object();
  for (size_t i = 0; i < row.keys.size(); ++i) {
    if (FindByName(key, row.keys[i])) only.Set(row.keys[i], row.items[i]);
  }
  const bool is_whole = only.keys.size() >= key.size() && !std::ranges::all_of(only.items, &Json::is_null);
  return is_whole ? std::optional(std::move(only)) : std::nullopt;
}

// What Debezium's encoding says even without a schema.
Status InterpretByColumns(Json& row, std::span<const Field> fields) {
  for (size_t i = 0; i < row.keys.size(); ++i) {
    const std::optional<size_t> column = FindByName(fields, row.keys[i]);
    const TypeId type = column ? fields[*column].type.id : TypeId::kUnknown;
    const MessageSchema schema{.logical = type == TypeId::kDate ? "io.debezium.time.Date" : "",
                               .is_base64 = type == TypeId::kBinary || type == TypeId::kFixed};
    TRY(At("column " + row.keys[i], Interpret(row.items[i], schema)));
  }
  return {};
}

// Bytes have become hexadecimal, which only a column of bytes would undo.
void BytesAsText(Json& row, const MessageSchema& schema, std::span<const Field> fields) {
  for (const MessageSchema& member : schema.children) {
    if (member.type.id != TypeId::kBinary && member.type.id != TypeId::kFixed &&
        member.type.id != TypeId::kStruct)
      continue;
    const std::optional<size_t> column = FindByName(fields, member.name);
    const auto key = std::ranges::find(row.keys, member.name);
    if (!column || key == row.keys.end()) continue;
    Json& value = row.items[key - row.keys.begin()];
    BytesAsText(value, member, fields[*column].type.fields);
    if (value.kind == Json::Kind::kString && fields[*column].type.id == TypeId::kString)
      value.text = FromHex(value.text).value_or(value.text);
  }
}

bool IsUnavailable(const Json& value) {
  constexpr std::string_view kPlaceholder = "__debezium_unavailable_value";
  static const std::string kAsBytes = ToHex(kPlaceholder);
  return value.text == kPlaceholder || EqualsIgnoreCase(value.text, kAsBytes) ||
         std::ranges::contains(value.keys, kPlaceholder) || std::ranges::any_of(value.items, IsUnavailable);
}

Status CheckAllAvailable(const Json& row) {
  const auto missing = std::ranges::find_if(row.items, IsUnavailable);
  if (missing == row.items.end()) return {};
  return Invalid(
      "column {} is __debezium_unavailable_value, which would overwrite the real value; give the source "
      "table REPLICA IDENTITY FULL",
      row.keys[missing - row.items.begin()]);
}

Result<Event> DebeziumEvent(Message given, const RowShape* shape) {
  Message message = TRY(WithoutConnectEnvelope(std::move(given)));
  if (message.value.is_null()) return {};
  const std::string operation = message.value["op"].text;
  if (operation.empty()) return Invalid("it has no op, so it is no change event of Debezium");
  if (!std::ranges::contains(std::array{"c", "r", "u", "d"}, operation))
    return Invalid("the operation {}{} is not supported", Excerpt(operation),
                   operation == "t" ? " (truncate)" : "");
  const Json& before = message.value["before"];
  Json after = TakeMember(message.value, "after");
  if (operation != "d" && after.kind != Json::Kind::kObject) return Invalid("its after is not an object");
  Event event;
  if (shape != nullptr) {
    if (!message.schema) TRY(InterpretByColumns(after, shape->fields));
    event.deleted = KeyOfRow(before, shape->key);
    if (event.deleted && !message.schema) TRY(InterpretByColumns(*event.deleted, shape->key));
    if (operation == "d" && !event.deleted)
      return Invalid("it deletes a row, but its before has no key ({})", Join(FieldNames(shape->key), ", "));
  }
  if (operation != "d") {
    TRY(CheckAllAvailable(after));
    event.row = std::move(after);
  }
  if (message.schema) event.row_schema = {message.schema, message.schema->Member("after")};
  return event;
}

Result<Event> TombstoneEvent(Message message, const RowShape& shape) {
  if (shape.key.empty()) return Invalid("it has no value; with --key, such a tombstone deletes its key");
  message = TRY(WithoutConnectEnvelope(std::move(message)));
  Json& key = message.value;
  if (key.is_null()) return Invalid("it is a tombstone, but has no key in JSON, Avro or text");
  if (key.kind != Json::Kind::kObject && shape.key.size() == 1) {
    key = Json::Object().Set(shape.key[0].name, key);
    if (message.schema) {
      const MessageSchema column{.name = shape.key[0].name, .type = message.schema->type};
      message.schema = std::make_shared<MessageSchema>(MessageSchema{.children = {column}});
    }
  }
  Event event{.deleted = KeyOfRow(key, shape.key), .row_schema = message.schema};
  if (event.deleted) return event;
  return Invalid("it is a tombstone, but its key {} does not give {}", Excerpt(ToString(key)),
                 Join(FieldNames(shape.key), ", "));
}

// Without `shape`, the table is not known yet, and only the row is worked out.
Result<Event> EventOf(Message message, bool is_debezium, const RowShape* shape) {
  // Debezium's delete has come before its tombstone.
  if (is_debezium) return DebeziumEvent(std::move(message), shape);
  if (HasConnectEnvelope(message.value) && message.value["schema"]["type"].text == "struct")
    message = TRY(WithoutConnectEnvelope(std::move(message)));
  if (!message.tombstone_key)
    return Event{.row = std::move(message.value), .row_schema = std::move(message.schema)};
  return shape != nullptr ? TombstoneEvent({*std::move(message.tombstone_key), message.schema}, *shape)
                          : Event();
}

}  // namespace

Status Messages::See(RecordRange range, bool is_debezium, SeenColumns& seen) const {
  std::shared_ptr<const MessageSchema> declared;
  for (int64_t record = range.begin; record < range.end; ++record) {
    const Result<Event> event = Parse(record).and_then(
        [&](Message message) { return EventOf(std::move(message), is_debezium, nullptr); });
    if (!event) continue;
    if (event->row_schema && event->row_schema->type.id == TypeId::kStruct) {
      if (std::exchange(declared, event->row_schema) != event->row_schema)
        seen.Declare(TableTypeOf(*declared));
    } else if (event->row) {
      TRY(seen.SeeJson(*event->row, [&] { return PlaceOf(record); }));
    }
  }
  return {};
}

Result<Changes> Messages::Decode(RecordRange range, const RowShape& shape) const {
  JsonRows rows = TRY(JsonRows::Make(shape.fields, shape.conversion, *spelling_));
  std::optional<JsonRows> keys;
  Changes changes;
  for (int64_t record = range.begin; record < range.end; ++record) {
    Event event = TRY(EventOf(TRY(Parse(record)), shape.is_debezium, &shape));
    if (event.deleted) {
      if (!keys) keys.emplace(TRY(JsonRows::Make(shape.key, shape.conversion, *spelling_)));
      if (event.row_schema) BytesAsText(*event.deleted, *event.row_schema, shape.key);
      TRY(keys->Add(*event.deleted));
      changes.is_delete.push_back(true);
    }
    if (event.row) {
      if (event.row_schema) BytesAsText(*event.row, *event.row_schema, shape.fields);
      TRY(rows.Add(*event.row));
      changes.is_delete.push_back(false);
    }
  }
  changes.rows = TRY(rows.Finish(nullptr));
  if (keys) changes.deleted_keys = TRY(keys->Finish(nullptr));
  if (!keys) changes.is_delete.clear();
  return changes;
}

Result<Json> ParseMessageJson(std::string_view text) {
  Result<Json> json = ParseJson(text);
  if (json) return json;
  return Invalid("{} is {}", Excerpt(text), IsValidUtf8(text) ? json.error().message : "not UTF-8");
}

}  // namespace bergy
