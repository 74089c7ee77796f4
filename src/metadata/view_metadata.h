// One version of a view's metadata.
#pragma once

#include "base/json.h"
#include "bergy/options.h"
#include "schema/types.h"

namespace bergy {

struct ViewSql {
  std::string dialect;
  std::string sql;

  bool operator==(const ViewSql&) const = default;
};

struct ViewVersion {
  int id = 0;
  int schema_id = 0;
  int64_t timestamp_ms = 0;
  std::optional<std::string> default_catalog;
  std::vector<std::string> default_namespace;
  std::vector<ViewSql> texts;
  Json json;  // All of it, with any representation that is not SQL.
};

// The current version and its schema are always among those listed.
struct ViewMetadata {
  std::string uuid;
  std::string location;
  Properties properties;
  std::vector<Schema> schemas;
  std::vector<ViewVersion> versions;
  int current_version_id = 0;
  std::vector<Json> version_log;

  const ViewVersion& current() const;
  const Schema& schema() const;
};

Result<ViewMetadata> ParseViewMetadata(std::string_view text);
Result<ViewVersion> ViewVersionFromJson(const Json& json);

std::string SerializeViewMetadata(const ViewMetadata& view);

// But for their ids, times and summaries.
bool IsSameViewVersion(const ViewVersion& a, const ViewVersion& b);

// Gives its id, which is that of an equal one if the view has it.
int AddViewSchema(ViewMetadata& view, Schema schema);
// Records that the current version became so. Old versions go as version.history.num-entries says.
void LogViewVersion(ViewMetadata& view, int64_t timestamp_ms);

// Both, for a version that has no JSON yet.
void AddViewVersion(ViewMetadata& view, ViewVersion version, Schema schema);

}  // namespace bergy
