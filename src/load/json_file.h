// JSON text as records: one a line, one after another, or in an array.
#pragma once

#include "base/json.h"
#include "load/record_limits.h"
#include "load/text_input.h"

namespace bergy {

struct JsonRecord {
  int64_t line = 0;
  std::string text;
};

// Finds where records end, and leaves parsing them to whoever has a free thread.
class JsonFile {
 public:
  // With `prefers_lines`, each line is a record unless the text starts as an array or an indented object.
  // A broken record then spoils no other.
  JsonFile(TextInput input, const Context& context, bool prefers_lines = false)
      : input_(std::move(input)),
        longest_record_(LongestRecord(context)),
        most_values_(MostJsonValues(context)),
        is_by_lines_(prefers_lines ? std::nullopt : std::optional(false)) {}

  // Does not wait for more records than are at hand. None at the end.
  Result<std::vector<JsonRecord>> NextBlock();
  const TextInput& input() const { return input_; }

 private:
  Result<std::string> ReadAndJudge();
  void TakeLines(std::string_view text, std::vector<JsonRecord>& records);
  Status TakeObjects(std::string_view text, std::vector<JsonRecord>& records);
  Status BetweenRecords(std::string_view rest);
  // Takes the record's part off the front of `text`. True if that ends it.
  bool WithinRecord(std::string_view& text);

  TextInput input_;
  int64_t longest_record_;
  int64_t most_values_;
  std::optional<bool> is_by_lines_;
  bool has_ended_ = false;
  int64_t line_ = 1;
  bool in_array_ = false;

  JsonRecord open_;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Errors name the line.
Result<Json> ParseRecord(const JsonRecord& record);

}  // namespace bergy
