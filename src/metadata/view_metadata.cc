#include "metadata/view_metadata.h"
#include <algorithm>
#include "base/json_members.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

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

}  // namespace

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

}  // namespace bergy
