#include "catalog/glue_table.h"

#include <algorithm>

#include "base/json_members.h"
#include "base/text.h"

namespace bergy {
namespace {

std::string HiveNameOf(const Type& type) {
  std::vector<std::string> parts;
  for (const Field& field : type.fields)
    parts.push_back((type.id == TypeId::kStruct ? field.name + ":" : "") + HiveNameOf(field.type));
  if (IsTimestamp(type.id)) return "timestamp";
  switch (type.id) {
    case TypeId::kBoolean:
    case TypeId::kInt:
    case TypeId::kFloat:
    case TypeId::kDouble:
    case TypeId::kDate: return ToString(type);
    case TypeId::kLong: return "bigint";
    case TypeId::kDecimal: return std::format("decimal({},{})", type.precision, type.scale);
    case TypeId::kFixed:
    case TypeId::kBinary: return "binary";
    case TypeId::kStruct: return "struct<" + Join(parts, ",") + ">";
    case TypeId::kList: return "array<" + Join(parts, ",") + ">";
    case TypeId::kMap: return "map<" + Join(parts, ",") + ">";
    default: return "string";
  }
}

bool BreaksGlueLine(unsigned char c) { return c < ' ' && c != '\t'; }

// Glue refuses a whole table for one text that is longer, or is not one line.
bool FitsGlue(std::string_view text, size_t most_characters) {
  return !text.empty() && Utf8Prefix(text, most_characters) == text &&
         std::ranges::none_of(text, BreaksGlueLine);
}

// Engines take the schema from the metadata file, so a column that Glue cannot show is left out. A comment
// that was written in Glue stays, unless the column has its own.
Json GlueColumnsOf(const Schema& schema, const Json& old_columns) {
  constexpr size_t kLongestNameOrComment = 255;
  constexpr size_t kLongestType = 131'072;
  std::map<std::string, std::string> old_comments;
  for (const Json& column : old_columns.items)
    old_comments.emplace(FoldCase(column["Name"].text), column["Comment"].text);
  Json columns = Json::Array();
  for (const Field& field : schema.fields) {
    const std::string type = HiveNameOf(field.type);
    if (!FitsGlue(field.name, kLongestNameOrComment) || !FitsGlue(type, kLongestType)) continue;
    std::string comment = field.doc.empty() ? old_comments[FoldCase(field.name)] : field.doc;
    std::ranges::replace_if(comment, BreaksGlueLine, ' ');
    const Properties parameters = {{"iceberg.field.id", std::to_string(field.id)},
                                   {"iceberg.field.current", "true"},
                                   {"iceberg.field.optional", field.required ? "false" : "true"}};
    Json column =
        Json::Object().Set("Name", field.name).Set("Type", type).Set("Parameters", ToJson(parameters));
    if (!comment.empty()) column.Set("Comment", Utf8Prefix(comment, kLongestNameOrComment));
    columns.Push(std::move(column));
  }
  return columns;
}

// An update replaces all that Glue had, and may not hold what only Glue sets.
Json InputKeeping(const Json& old, const std::string& name, std::initializer_list<const char*> keys) {
  Json input = Json::Object().Set("Name", name);
  for (const char* key : keys) {
    if (!old[key].is_null()) input.Set(key, old[key]);
  }
  return input;
}

}  // namespace

std::string MetadataLocationInGlue(const Json& table) {
  return EqualsIgnoreCase(table["Parameters"]["table_type"].text, "iceberg")
             ? table["Parameters"]["metadata_location"].text
             : "";
}

Json GlueInputOf(const Json& table, const std::string& name) {
  return InputKeeping(table, name,
                      {"Description", "Owner", "Retention", "TableType", "Parameters", "StorageDescriptor"});
}

Json GlueInputAfter(const Json& table, const std::string& name, const std::string& location,
                    const TableMetadata& metadata) {
  Properties parameters = table.is_null() ? Properties() : JsonMembers(table, "").Strings("Parameters");
  if (!table.is_null()) parameters["previous_metadata_location"] = MetadataLocationInGlue(table);
  parameters["metadata_location"] = location;
  parameters["table_type"] = "ICEBERG";
  const Json& old_storage = table["StorageDescriptor"];
  Json storage = old_storage.is_null() ? Json::Object() : old_storage;
  storage.Replace("Location", Json::String(metadata.location))
      .Replace("Columns", GlueColumnsOf(metadata.schema(), old_storage["Columns"]));
  return GlueInputOf(table, name)
      .Replace("TableType", Json::String("EXTERNAL_TABLE"))
      .Replace("Parameters", ToJson(parameters))
      .Replace("StorageDescriptor", std::move(storage));
}

Properties PropertiesOfGlueDatabase(const Json& database) {
  Properties properties = database.is_null() ? Properties() : JsonMembers(database, "").Strings("Parameters");
  if (!database["Description"].text.empty()) properties["comment"] = database["Description"].text;
  if (!database["LocationUri"].text.empty()) properties["location"] = database["LocationUri"].text;
  return properties;
}

Json GlueDatabaseInput(const Json& database, const std::string& name, Properties properties) {
  Json input =
      InputKeeping(database, name, {"CreateTableDefaultPermissions", "TargetDatabase", "FederatedDatabase"});
  if (const auto comment = properties.extract("comment")) input.Set("Description", comment.mapped());
  if (const auto location = properties.extract("location")) input.Set("LocationUri", location.mapped());
  return input.Set("Parameters", ToJson(properties));
}

}  // namespace bergy
