#include "load/json_file.h"

#include "base/text.h"

namespace bergy {

namespace {

// Unlike "[INFO] started".
bool StartsDocument(std::string_view line) {
  return line == "{" ||
         (line.starts_with('[') && std::string_view("{]").contains(Trim(line.substr(1)).substr(0, 1)));
}

// Each value within the record follows a comma or an opening bracket.
int64_t CountValues(std::string_view record) {
  int64_t values = 0;
  bool in_string = false;
  for (size_t at = 0; at < record.size(); ++at) {
    const char c = record[at];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++at;
    if (!in_string && (c == ',' || c == '[' || c == '{')) ++values;
  }
  return values;
}

Status CheckValueCount(const JsonRecord& record, int64_t most) {
  // A value takes two characters at least, so ordinary records need no counting.
  if (std::ssize(record.text) <= 2 * most || CountValues(record.text) <= most) return {};
  return Invalid(
      "line {}: a record has over {} values, which is all that fit in memory; raise the memory limit",
      record.line, WithThousands(most));
}

}  // namespace

Result<std::string> JsonFile::ReadAndJudge() {
  std::string text = TRY(input_.Read());
  while (!is_by_lines_) {
    const std::string_view start =
        std::string_view(text).substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const bool is_enough = start.contains('\n') || start.size() > 2;
    const std::string more = is_enough ? "" : TRY(input_.Read());
    if (more.empty()) is_by_lines_ = !StartsDocument(Trim(start.substr(0, start.find('\n'))));
    text += more;
  }
  return text;
}

Result<std::vector<JsonRecord>> JsonFile::NextBlock() {
  std::vector<JsonRecord> records;
  while (records.empty() && !has_ended_) {
    const std::string chunk = TRY(ReadAndJudge());
    has_ended_ = chunk.empty();
    if (is_by_lines_ == true) {
      TakeLines(has_ended_ ? "\n" : std::string_view(chunk), records);
    } else {
      TRY(TakeObjects(chunk, records));
    }
    if (std::ssize(open_.text) > longest_record_)
      return Invalid("line {}: a record is longer than {}; is a bracket left open?", open_.line,
                     FormatByteSize(longest_record_));
  }
  for (const JsonRecord& record : records) TRY(CheckValueCount(record, most_values_));
  return records;
}

void JsonFile::TakeLines(std::string_view text, std::vector<JsonRecord>& records) {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    open_.text += text.substr(0, end);
    text.remove_prefix(end + 1);
    const std::string_view content = Trim(open_.text);
    if (!content.empty() && content != "\x1A") records.push_back({line_, std::move(open_.text)});
    open_.text.clear();
    ++line_;
  }
  open_.line = line_;
  open_.text += text;
}

Status JsonFile::TakeObjects(std::string_view text, std::vector<JsonRecord>& records) {
  if (text.empty() && depth_ > 0)
    return Invalid("line {}: the record {} is never closed; is the file cut short?", open_.line,
                   Excerpt(open_.text));
  if (text.empty() && in_array_)
    return Invalid("line {}: the array is never closed; is the file cut short?", line_);
  while (!text.empty()) {
    if (depth_ == 0 && text[0] != '{') {
      TRY(BetweenRecords(text));
      text.remove_prefix(1);
    } else if (WithinRecord(text)) {
      records.push_back(std::exchange(open_, {}));
    }
  }
  return {};
}

Status JsonFile::BetweenRecords(std::string_view rest) {
  const char c = rest[0];
  line_ += c == '\n' ? 1 : 0;
  if (c == (in_array_ ? ']' : '[')) {
    in_array_ = !in_array_;
  } else if (!IsSpace(c) && c != ',' && c != '\x1E' && c != '\x1A' &&
             !std::string_view("\xEF\xBB\xBF").contains(c)) {
    return Invalid("line {}: each record must be a JSON object, and {} is not", line_,
                   Excerpt(rest.substr(0, rest.find('\n'))));
  }
  return {};
}

bool JsonFile::WithinRecord(std::string_view& text) {
  if (depth_ == 0) open_.line = line_;
  size_t length = 0;
  for (bool open = true; open && length < text.size(); open = depth_ > 0) {
    const char c = text[length++];
    line_ += c == '\n' ? 1 : 0;
    if (in_string_) {
      // A string cannot span lines, so the record is broken, and its parser can say how.
      if (c == '\n') depth_ = 0;
      in_string_ = c != '\n' && (escaped_ || c != '"');
      escaped_ = !escaped_ && c == '\\';
    } else {
      in_string_ = c == '"';
      depth_ += (c == '{' ? 1 : 0) - (c == '}' ? 1 : 0);
    }
  }
  open_.text += text.substr(0, length);
  text.remove_prefix(length);
  return depth_ == 0;
}

Result<Json> ParseRecord(const JsonRecord& record) {
  Result<Json> json = ParseJson(record.text);
  if (!json) TRY(CheckUtf8(record.text, record.line));
  if (!json) return Invalid("line {}: {} is {}", record.line, Excerpt(record.text), json.error().message);
  return json;
}

}  // namespace bergy
