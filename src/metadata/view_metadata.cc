#include "metadata/view_metadata.h"
#include <algorithm>
#include "base/json_members.h"
#include "base/text.h"
#include "metadata/next_id.h"
#include "schema/schema_json.h"

namespace bergy {

Result<ViewVersion> ViewVersionFromJson(const Json& json) {
  JsonMembers members(json, "a view's version");
  ViewVersion version{.id = members.Int("version-id"),
                      .schema_id = members.Int("schema-id"),
                      .timestamp_ms = members.Long("timestamp-ms"),
                      .default_catalog = members.OptionalString("default-catalog"),
                      .json = json};
  for (const Json& level : members.Array("default-namespace"))
    version.default_namespace.push_back(level.text);
  for (const Json& representation : members.Array("representations")) {
    if (representation["type"].text != "sql") continue;
    JsonMembers text(representation, "a view's SQL");
    version.texts.push_back({text.String("dialect"), text.String("sql")});
    TRY(text.status());
  }
  TRY(members.status());
  return version;
}

const ViewVersion& ViewMetadata::current() const {
  return *std::ranges::find(versions, current_version_id, &ViewVersion::id);
}

const Schema& ViewMetadata::schema() const {
  return *std::ranges::find(schemas, current().schema_id, &Schema::id);
}

Result<ViewMetadata> ParseViewMetadata(std::string_view text) {
  const Json json = TRY(ParseJson(text));
  JsonMembers members(json, "the view metadata");
  const int format_version = members.Int("format-version");
  TRY(members.status());
  if (format_version != 1)
    return Unsupported("view format version {} is not supported; bergy knows 1", format_version);
  ViewMetadata view{.uuid = members.String("view-uuid"),
                    .location = members.String("location"),
                    .properties = members.Strings("properties"),
                    .current_version_id = members.Int("current-version-id")};
  for (const Json& schema : members.Array("schemas")) view.schemas.push_back(TRY(SchemaFromJson(schema)));
  for (const Json& version : members.Array("versions"))
    view.versions.push_back(TRY(ViewVersionFromJson(version)));
  view.version_log.append_range(members.Array("version-log"));
  TRY(members.status());
  if (!std::ranges::contains(view.versions, view.current_version_id, &ViewVersion::id))
    return Corrupt("the view's current version, {}, is not among its versions", view.current_version_id);
  if (!std::ranges::contains(view.schemas, view.current().schema_id, &Schema::id))
    return Corrupt("the view's schema, {}, is not among its schemas", view.current().schema_id);
  return view;
}

std::string SerializeViewMetadata(const ViewMetadata& view) {
  Json schemas = Json::Array();
  Json versions = Json::Array();
  for (const Schema& schema : view.schemas) schemas.Push(ToJson(schema));
  for (const ViewVersion& version : view.versions) versions.Push(version.json);
  return ToString(Json::Object()
                      .Set("view-uuid", view.uuid)
                      .Set("format-version", 1)
                      .Set("location", view.location)
                      .Set("properties", ToJson(view.properties))
                      .Set("schemas", schemas)
                      .Set("current-version-id", view.current_version_id)
                      .Set("versions", versions)
                      .Set("version-log", Json{.kind = Json::Kind::kArray, .items = view.version_log}));
}

bool IsSameViewVersion(const ViewVersion& a, const ViewVersion& b) {
  return a.schema_id == b.schema_id && a.default_catalog == b.default_catalog &&
         a.default_namespace == b.default_namespace && a.texts == b.texts;
}

int AddViewSchema(ViewMetadata& view, Schema schema) {
  const auto same = std::ranges::find(view.schemas, schema.fields, &Schema::fields);
  schema.id = NextIdAmong(view.schemas, 0);
  return same != view.schemas.end() ? same->id : view.schemas.emplace_back(std::move(schema)).id;
}

void AddViewVersion(ViewMetadata& view, ViewVersion version, Schema schema) {
  version.schema_id = AddViewSchema(view, std::move(schema));
  version.id = NextIdAmong(view.versions, 1);
  Json levels = Json::Array();
  Json texts = Json::Array();
  for (const std::string& level : version.default_namespace) levels.Push(Json::String(level));
  for (const ViewSql& text : version.texts)
    texts.Push(Json::Object().Set("type", "sql").Set("sql", text.sql).Set("dialect", text.dialect));
  version.json =
      Json::Object()
          .Set("version-id", version.id)
          .Set("timestamp-ms", version.timestamp_ms)
          .Set("schema-id", version.schema_id)
          .Set("summary", Json::Object().Set("engine-name", "bergy").Set("engine-version", Version()))
          .Set("default-namespace", levels)
          .Set("representations", texts);
  view.current_version_id = view.versions.emplace_back(std::move(version)).id;
  LogViewVersion(view, view.current().timestamp_ms);
}

void LogViewVersion(ViewMetadata& view, int64_t timestamp_ms) {
  view.version_log.push_back(
      Json::Object().Set("timestamp-ms", timestamp_ms).Set("version-id", view.current_version_id));
  const auto setting = view.properties.find("version.history.num-entries");
  const int64_t most =
      std::max(setting == view.properties.end() ? 10 : ParseNumber<int>(setting->second).value_or(10), 1);
  int64_t excess = std::ssize(view.versions) - most;
  std::erase_if(view.versions,
                [&](const ViewVersion& each) { return each.id != view.current_version_id && excess-- > 0; });
  std::erase_if(view.version_log, [&](const Json& entry) {
    return !std::ranges::contains(view.versions, ParseNumber<int>(entry["version-id"].text),
                                  &ViewVersion::id);
  });
}

}  // namespace bergy
