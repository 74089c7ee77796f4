#include "metadata/view_commit.h"

#include <algorithm>
#include <set>

#include "base/json_members.h"
#include "base/text.h"
#include "metadata/commit.h"
#include "metadata/next_id.h"
#include "schema/schema_json.h"

namespace bergy {
namespace {

class ViewEditor {
 public:
  explicit ViewEditor(ViewMetadata view)
      : view_(std::move(view)), first_version_id_(view_.current_version_id) {}

  Status Apply(const Json& json) {
    JsonMembers members(json, "an update");
    const std::string action = members.String("action");
    TRY(members.status());
    if (action == "add-schema") return AddSchema(TRY(SchemaFromJson(json["schema"])));
    if (action == "add-view-version") return AddVersion(TRY(ViewVersionFromJson(json["view-version"])));
    if (action == "assign-uuid") {
      if (members.String("uuid") != view_.uuid) return Invalid("a view's uuid cannot change");
    } else if (action == "upgrade-format-version") {
      if (members.Int("format-version") != 1) return Unsupported("views have only format version 1");
    } else if (action == "set-location") {
      view_.location = members.String("location");
    } else if (action == "set-properties") {
      for (const auto& [key, value] : members.Strings("updates")) view_.properties[key] = value;
    } else if (action == "remove-properties") {
      for (const std::string& key : members.StringList("removals")) view_.properties.erase(key);
    } else if (action == "set-current-view-version") {
      const int id = members.Int("view-version-id");
      view_.current_version_id = id == update::kLastAdded ? added_version_ : id;
    } else {
      return Invalid("there is no update {} of a view", Excerpt(action));
    }
    return members.status();
  }

  Result<ViewMetadata> Finish(int64_t now_ms) && {
    if (!std::ranges::contains(view_.versions, view_.current_version_id, &ViewVersion::id))
      return Invalid("the view has no version {}", view_.current_version_id);
    if (view_.current_version_id != first_version_id_ || view_.version_log.empty())
      LogViewVersion(view_, view_.current_version_id == new_version_ ? view_.current().timestamp_ms : now_ms);
    return std::move(view_);
  }

 private:
  Status AddSchema(Schema schema) {
    TRY(ValidateSchema(schema, kNewestFormatVersion));
    added_schema_ = AddViewSchema(view_, std::move(schema));
    return {};
  }

  Status AddVersion(ViewVersion version) {
    if (version.schema_id == update::kLastAdded) version.schema_id = added_schema_;
    if (!std::ranges::contains(view_.schemas, version.schema_id, &Schema::id))
      return Invalid("the view has no schema {}", version.schema_id);
    std::set<std::string> dialects;
    for (const ViewSql& text : version.texts) {
      if (!dialects.insert(Lower(text.dialect)).second)
        return Invalid("Invalid view version: Cannot add multiple queries for dialect {}",
                       Lower(text.dialect));
    }
    const auto same = std::ranges::find_if(view_.versions, [&](const ViewVersion& each) {
      return IsSameViewVersion(each, version) && each.json["summary"] == version.json["summary"];
    });
    if (same != view_.versions.end()) {
      added_version_ = same->id;
      return {};
    }
    version.id = NextIdAmong(view_.versions, 1);
    version.json.Replace("version-id", Json::Number(version.id))
        .Replace("schema-id", Json::Number(version.schema_id));
    added_version_ = new_version_ = view_.versions.emplace_back(std::move(version)).id;
    return {};
  }

  ViewMetadata view_;
  int first_version_id_;
  int added_schema_ = update::kLastAdded;
  int added_version_ = update::kLastAdded;
  int new_version_ = update::kLastAdded;
};

}  // namespace

Result<ViewMetadata> ApplyToView(ViewMetadata view, std::span<const Json> updates, int64_t now_ms) {
  ViewEditor editor(std::move(view));
  for (const Json& each : updates) TRY(editor.Apply(each));
  return std::move(editor).Finish(now_ms);
}

}  // namespace bergy
