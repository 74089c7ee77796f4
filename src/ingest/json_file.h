// A JSON file as records: one a line, one after another, or in an array.
#pragma once

#include "base/json.h"
#include "columns/batches.h"
#include "ingest/text_input.h"
#include "schema/convert.h"

namespace bergy {

struct JsonRecord {
  int64_t line = 0;
  std::string text;
};

// Finds where records end, and leaves parsing them to whoever has a free thread.
class JsonFile {
 public:
  explicit JsonFile(TextInput input) : input_(std::move(input)) {}

  // None at the end.
  Result<std::vector<JsonRecord>> NextBlock();
  int64_t bytes_read() const { return input_.bytes_read(); }

 private:
  Status BetweenRecords(std::string_view rest);
  // Takes the record's part off the front of `text`. True if that ends it.
  bool WithinRecord(std::string_view& text);

  TextInput input_;
  int64_t line_ = 1;
  bool in_array_ = false;

  JsonRecord open_;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Errors name the line.
Result<Json> ParseRecord(const JsonRecord& record);

// The records as plain columns. A key that is no column is refused; one left out takes its default.
Result<BatchPtr> BatchFromJson(std::span<const JsonRecord> records, const std::vector<Field>& fields,
                               const ConversionRules& rules);

}  // namespace bergy
