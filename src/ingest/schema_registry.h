// Confluent's schema registry, and the messages that name a schema in it.
#pragma once

#include <mutex>

#include "ingest/event.h"

namespace bergy {

// Safe to use from several threads at once.
class SchemaRegistry {
 public:
  // With an empty URL, only JSON can be read.
  SchemaRegistry(std::string url, Context context) : url_(std::move(url)), context_(std::move(context)) {}

  // Gets the schema that the bytes name, if any. A failure is the registry's, and no fault of the message.
  Status Fetch(std::string_view bytes);
  // Keeps what the registry answered for an id. Null if it does not know it.
  void Learn(int64_t id, const Json& answer);
  // Of bytes that Fetch has seen.
  Result<Message> Parse(std::string_view bytes) const;

 private:
  struct Entry {
    std::optional<AvroType> avro;  // None for a JSON schema, which is not needed to read.
    Type type;
    std::shared_ptr<const MessageSchema> schema;
  };

  Result<Json> Request(int64_t id) const;
  static Result<Entry> EntryOf(const Json& answer);

  std::string url_;
  Context context_;
  mutable std::mutex mutex_;
  std::map<int64_t, Result<Entry>> entries_;
};

}  // namespace bergy
