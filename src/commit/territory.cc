#include "commit/territory.h"

#include <algorithm>
#include "catalog/metadata_file.h"
#include "metadata/folders.h"
#include "metadata/properties.h"
#include "schema/name_mapping.h"
#include "storage/location.h"

namespace bergy {

std::vector<std::string> AdoptedPaths(const TableMetadata& table) {
  std::vector<std::string> paths;
  const auto json = table.properties.find(kAdoptedPathsKey);
  if (json == table.properties.end()) return paths;
  for (const Json& path : ParseJson(json->second).value_or(Json()).items) paths.push_back(path.text);
  return paths;
}

std::string FormatAdoptedPaths(std::span<const std::string> paths) {
  Json json = Json::Array();
  for (const std::string& path : paths) json.Push(Json::String(path));
  return ToString(json);
}

Status CheckMayDeleteFiles(const TableMetadata& table) {
  if (TRY(BoolProperty(table.properties, "gc.enabled"))) return {};
  return Invalid("gc.enabled is false, so other tables may use this one's files, and none may be deleted");
}

Territory::Territory(LoadedTable table) : table_(std::move(table)) {
  const TableMetadata& metadata = *table_.metadata;
  const auto whole = [&](const std::string& location) {
    return ComparableLocation(CanonicalLocation(table_.storage->Resolve(location)));
  };
  for (const std::string& folder : OwnFolders(metadata)) {
    // A folder that a copy did not bring along is still the original's.
    if (!table_.is_shared && (!table_.is_copy() || table_.storage->Resolve(folder) != folder))
      own_folders_.push_back(whole(folder));
  }
  metadata_folder_ = whole(MetadataFolder(metadata));
  if (metadata.properties.contains(kNameMappingKey)) only_data_folder_ = whole(DataFolder(metadata));
  for (const std::string& path : AdoptedPaths(metadata)) adopted_.push_back(whole(path));
}

std::string Territory::Spelling(const std::string& location) {
  constexpr size_t kMostFolders = 100'000;
  const std::string resolved = table_.storage->Resolve(location);
  const std::string_view folder = ParentOf(resolved);
  auto found = folder_spellings_.find(folder);
  if (found == folder_spellings_.end()) {
    if (folder_spellings_.size() == kMostFolders) folder_spellings_.clear();
    found = folder_spellings_.emplace(folder, ComparableLocation(CanonicalLocation(folder))).first;
  }
  return JoinPath(found->second, FileNameOf(resolved));
}

const std::string* Territory::HomeOf(const std::string& spelling) const {
  const std::string* home = nullptr;
  for (const std::string& folder : own_folders_) {
    if (PathWithin(spelling, folder) && (home == nullptr || folder.size() > home->size())) home = &folder;
  }
  return home;
}

bool Territory::Contains(const std::string& location) { return HomeOf(Spelling(location)) != nullptr; }

Result<bool> Territory::MayDelete(const std::string& location) {
  const std::string spelling = Spelling(location);
  const std::string* home = HomeOf(spelling);
  if (home == nullptr) return false;
  if (only_data_folder_ && !PathWithin(spelling, *only_data_folder_) &&
      !PathWithin(spelling, metadata_folder_))
    return false;
  const bool is_adopted = std::ranges::any_of(
      adopted_, [&](const std::string& path) { return PathWithin(spelling, path).has_value(); });
  if (is_adopted && ParentOf(spelling) != metadata_folder_) return false;
  return !TRY(IsInOtherTable(std::string(ParentOf(spelling)), *home));
}

Result<bool> Territory::IsInOtherTable(const std::string& folder, const std::string& home) {
  if (folder.size() <= home.size()) return false;
  if (const auto known = is_other_table_.find(folder); known != is_other_table_.end()) return known->second;
  const std::string metadata = JoinPath(folder, "metadata");
  const bool is_other =
      TRY(IsInOtherTable(std::string(ParentOf(folder)), home)) ||
      (metadata != metadata_folder_ &&
       std::ranges::any_of(TRY(table_.storage->List(metadata)), IsMetadataFileName, &ListedFile::location));
  return is_other_table_[folder] = is_other;
}

}  // namespace bergy
