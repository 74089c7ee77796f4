// The schemas that come with messages, from Kafka Connect or Avro, and the logical types that they name.
#pragma once

#include "avro/avro_schema.h"
#include "base/json.h"

namespace bergy {

struct MessageSchema {
  std::string name;     // As a member.
  Type type;            // The table's. Of a nested one, only its kind.
  std::string logical;  // Connect's name for it.
  bool is_base64 = false;
  std::vector<MessageSchema> children;

  // Null if there is none.
  const MessageSchema* Member(std::string_view member) const;
};

MessageSchema SchemaOfConnect(const Json& schema);
// `type` is what FieldFromAvro gave for it.
MessageSchema SchemaOfAvro(const AvroType& avro, const Type& type);

Type TableTypeOf(const MessageSchema& schema);
// Rewrites counts of days, encoded decimals and the like as the JSON that `load` reads.
Status Interpret(Json& value, const MessageSchema& schema);

}  // namespace bergy
