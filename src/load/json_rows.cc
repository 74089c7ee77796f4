#include "load/json_rows.h"

#include <algorithm>

#include "base/text.h"
#include "columns/arrow_types.h"
#include "load/json_file.h"
#include "schema/schema_json.h"
#include "schema/variant.h"

namespace bergy {
namespace {

void SeeStrings(const Json& json, std::string_view name, SpellingClues& clues, int64_t& budget) {
  if (json.kind == Json::Kind::kString && IsDigit(json.text[0]) && budget-- > 0) clues.See(name, json.text);
  for (size_t i = 0; i < json.items.size(); ++i)
    SeeStrings(json.items[i], json.keys.empty() ? name : json.keys[i], clues, budget);
}

Result<SpellingClues> SurveyJson(JsonFile file) {
  // Objects that are keyed by data would make a column of every value.
  int64_t budget = 1'000'000;
  SpellingClues clues;
  for (auto records = TRY(file.NextBlock()); !records.empty() && budget > 0;
       records = TRY(file.NextBlock())) {
    for (const JsonRecord& record : records)
      SeeStrings(ParseJson(record.text).value_or({}), "", clues, budget);
  }
  return clues;
}

}  // namespace

SpellingPtr JsonSpelling(const LoadOptions& options, std::function<Result<ByteStream>()> reopen,
                         const Context& context) {
  Spelling::Survey survey;
  if (reopen) {
    survey = [reopen = std::move(reopen), encoding = options.encoding, context]() -> Result<SpellingClues> {
      return SurveyJson(
          JsonFile(TRY(TextInput::Open(TRY(reopen()), encoding)), context, /*prefers_lines=*/true));
    };
  }
  return std::make_shared<Spelling>(options, ',', std::move(survey));
}

Result<JsonRows> JsonRows::Make(const std::vector<Field>& fields, const ConversionRules& rules,
                                const Spelling& spelling) {
  return JsonRows(fields, rules, spelling, TRY(ColumnBuilder::Make(StructType(fields))));
}

Status JsonRows::Add(const Json& object) {
  if (object.kind != Json::Kind::kObject)
    return Invalid("each record must be a JSON object, and {} is not", Excerpt(ToString(object)));
  path_.clear();
  return rows_.Append(TRY(Members(object, fields_)));
}

Result<BatchPtr> JsonRows::Finish(const std::function<std::string(int64_t row)>& place) {
  const ArrayPtr built = TRY(rows_.Finish());
  // What is left to check is the same for every source: required columns and map keys.
  return ConformBatch(*MakeBatch(built->length(), static_cast<const arrow::StructArray&>(*built).fields()),
                      *PlainArrowSchema(fields_), fields_, {.place = place});
}

Result<Datum> JsonRows::Members(const Json& object, std::span<const Field> fields) {
  Datum members = Datum::Nested(std::vector<Datum>(fields.size()));
  // Most records list their keys in the table's order, and need no list of those given.
  const bool is_in_order = std::ranges::equal(object.keys, fields, {}, {}, &Field::name);
  std::vector<bool> given(is_in_order ? 0 : fields.size());
  for (size_t i = 0; i < object.keys.size(); ++i) {
    const std::string& key = object.keys[i];
    const std::optional<size_t> position =
        i < fields.size() && fields[i].name == key ? i : FindByName(fields, key);
    if (!position && object.items[i].is_null()) continue;
    path_.emplace_back(key);
    if (!position)
      return Invalid("the table has no column {}{}", Path(), Suggestion(key, FieldNames(fields)));
    if (!is_in_order && given[*position]) return Misfit("it is given twice");
    if (!is_in_order) given[*position] = true;
    members.children[*position] = TRY(DatumOf(object.items[i], fields[*position].type));
    path_.pop_back();
  }
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i]) members.children[i] = TRY(DefaultOf(fields[i], &Field::write_default));
  }
  return members;
}

Result<Datum> JsonRows::DatumOf(const Json& json, const Type& type) {
  const bool is_container = json.kind >= Json::Kind::kArray;
  if (json.is_null()) return Datum();
  if (type.id == TypeId::kVariant) {
    Result<Datum> variant = VariantFromJson(json).and_then(EncodeVariant);
    return variant ? std::move(variant) : Misfit(variant.error().message);
  }
  if (!is_container && !IsNested(type.id)) return Flat(json.text, json.kind == Json::Kind::kString, type);
  if (type.id == TypeId::kString) return ToString(json);
  if (type.id == TypeId::kStruct && json.kind == Json::Kind::kObject) return Members(json, type.fields);
  const bool is_map = type.id == TypeId::kMap && json.kind == Json::Kind::kObject;
  if (!is_map && (type.id != TypeId::kList || json.kind != Json::Kind::kArray)) {
    return Misfit(std::format("{} is not a valid {}", Excerpt(ToString(json)), ToString(type)));
  }
  Datum items = Datum::Nested();
  for (size_t i = 0; i < json.items.size(); ++i) {
    if (is_map) items.children.push_back(TRY(Flat(json.keys[i], true, type.fields[0].type)));
    items.children.push_back(TRY(DatumOf(json.items[i], type.fields.back().type)));
  }
  return items;
}

Result<Datum> JsonRows::Flat(const std::string& text, bool is_string, const Type& type) const {
  Result<Value> value = ParseValue(text, type, rules_);
  // A number of JSON itself has no local spelling.
  if (IsNumber(type.id) ? is_string : !value) {
    const Result<std::optional<std::string>> plain = spelling_.Plain(path_.back(), text, type);
    if (!plain) return Misfit(plain.error().message);
    if (*plain) value = ParseValue(**plain, type, rules_);
  }
  if (!value) return Misfit(value.error().message);
  return *std::move(value);
}

Failure JsonRows::Misfit(std::string_view problem) const { return Invalid("column {}: {}", Path(), problem); }

std::string JsonRows::Path() const { return Join(std::vector<std::string>(path_.begin(), path_.end()), "."); }

}  // namespace bergy
