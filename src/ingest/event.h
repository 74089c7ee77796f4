// A message's content, and what it asks of the table.
#pragma once

#include "ingest/connect_types.h"
#include "ingest/records.h"

namespace bergy {

struct Message {
  Json value;
  std::shared_ptr<const MessageSchema> schema;  // Null if it came with none. It has been applied.
  std::optional<Json> tombstone_key;            // Of a Kafka message without a value. `schema` is the key's.
};

// First the delete, and then the row. It may have neither.
struct Event {
  std::optional<Json> deleted;  // An object of the key's columns.
  std::optional<Json> row;
  std::shared_ptr<const MessageSchema> row_schema;  // Of both.
};

// Records that are each a message.
class Messages : public virtual Records {
 public:
  Status See(RecordRange range, bool is_debezium, SeenColumns& seen) const final;
  Result<Changes> Decode(RecordRange range, const RowShape& shape) const final;

 protected:
  explicit Messages(SpellingPtr spelling) : spelling_(std::move(spelling)) {}
  virtual Result<Message> Parse(int64_t record) const = 0;

 private:
  SpellingPtr spelling_;
};

// Errors show the text, and do not name its place.
Result<Json> ParseMessageJson(std::string_view text);

}  // namespace bergy
