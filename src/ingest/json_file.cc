#include "ingest/json_file.h"

#include "base/text.h"
#include "columns/arrow_types.h"
#include "columns/cells.h"
#include "columns/conform.h"
#include "ingest/csv_records.h"
#include "schema/schema_json.h"
#include "schema/variant.h"

namespace bergy {
namespace {

class DatumMaker {
 public:
  explicit DatumMaker(const ConversionRules& rules) : rules_(rules) {}

  Result<Datum> Members(const Json& object, std::span<const Field> fields) {
    Datum members = Datum::Nested(std::vector<Datum>(fields.size()));
    std::vector<bool> given(fields.size());
    for (size_t i = 0; i < object.keys.size(); ++i) {
      const std::string& key = object.keys[i];
      // Most records list their keys in the table's order.
      const std::optional<size_t> position =
          i < fields.size() && fields[i].name == key ? i : FindByName(fields, key);
      path_.push_back(key);
      if (!position)
        return Invalid("the table has no column {}{}", Join(path_, "."), Suggestion(key, FieldNames(fields)));
      if (given[*position]) return Misfit("it is given twice");
      given[*position] = true;
      members.children[*position] = TRY(Make(object.items[i], fields[*position].type));
      path_.pop_back();
    }
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!given[i]) members.children[i] = TRY(DefaultOf(fields[i], &Field::write_default));
    }
    return members;
  }

 private:
  Failure Misfit(std::string_view problem) const {
    return Invalid("column {}: {}", Join(path_, "."), problem);
  }

  Result<Datum> Flat(const std::string& text, const Type& type) const {
    Result<Value> value = ParseValue(text, type, rules_);
    if (!value) return Misfit(value.error().message);
    return *std::move(value);
  }

  Result<Datum> Make(const Json& json, const Type& type) {
    const bool is_container = json.kind >= Json::Kind::kArray;
    if (json.is_null()) return Datum();
    if (type.id == TypeId::kVariant) {
      Result<Datum> variant = VariantFromJson(json).and_then(EncodeVariant);
      return variant ? std::move(variant) : Misfit(variant.error().message);
    }
    if (!is_container && !IsNested(type.id)) return Flat(json.text, type);
    if (type.id == TypeId::kString) return ToString(json);
    if (type.id == TypeId::kStruct && json.kind == Json::Kind::kObject) return Members(json, type.fields);
    const bool is_map = type.id == TypeId::kMap && json.kind == Json::Kind::kObject;
    if (!is_map && (type.id != TypeId::kList || json.kind != Json::Kind::kArray)) {
      return Misfit(std::format("{} is not a valid {}", Excerpt(ToString(json)), ToString(type)));
    }
    Datum items = Datum::Nested();
    for (size_t i = 0; i < json.items.size(); ++i) {
      if (is_map) items.children.push_back(TRY(Flat(json.keys[i], type.fields[0].type)));
      items.children.push_back(TRY(Make(json.items[i], type.fields.back().type)));
    }
    return items;
  }

  const ConversionRules& rules_;
  std::vector<std::string> path_;
};

}  // namespace

Result<std::vector<JsonRecord>> JsonFile::NextBlock() {
  std::vector<JsonRecord> records;
  while (records.empty()) {
    const std::string chunk = TRY(input_.Read());
    if (chunk.empty()) {
      if (depth_ > 0)
        return Invalid("line {}: the record {} is never closed; is the file cut short?", open_.line,
                       Excerpt(open_.text));
      if (in_array_) return Invalid("line {}: the array is never closed; is the file cut short?", line_);
      break;
    }
    for (std::string_view text = chunk; !text.empty();) {
      if (depth_ == 0 && text[0] != '{') {
        TRY(BetweenRecords(text));
        text.remove_prefix(1);
      } else if (WithinRecord(text)) {
        records.push_back(std::exchange(open_, {}));
      }
    }
    if (open_.text.size() > kMaxRecordBytes)
      return Invalid("line {}: a record is longer than {}; is a bracket left open?", open_.line,
                     FormatByteSize(kMaxRecordBytes));
  }
  return records;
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
  TRY(CheckUtf8(record.text, record.line));
  Result<Json> json = ParseJson(record.text);
  if (!json) return Invalid("line {}: {} is {}", record.line, Excerpt(record.text), json.error().message);
  return json;
}

Result<BatchPtr> BatchFromJson(std::span<const JsonRecord> records, const std::vector<Field>& fields,
                               const ConversionRules& rules) {
  ColumnBuilder rows = TRY(ColumnBuilder::Make(StructType(fields)));
  for (const JsonRecord& record : records) {
    const Result<Datum> row = DatumMaker(rules).Members(TRY(ParseRecord(record)), fields);
    if (!row) return Invalid("line {}: {}", record.line, row.error().message);
    TRY(rows.Append(*row));
  }
  const ArrayPtr built = TRY(rows.Finish());
  // What is left to check is the same for every source: required columns and map keys.
  const ConformRules checks{.place = [&](int64_t row) { return std::format("line {}", records[row].line); }};
  return ConformBatch(*MakeBatch(built->length(), static_cast<const arrow::StructArray&>(*built).fields()),
                      *PlainArrowSchema(fields), fields, checks);
}

}  // namespace bergy
