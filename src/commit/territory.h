// Which files a table may delete. Whatever is in doubt stays.
#pragma once

#include <map>
#include <unordered_set>
#include "catalog/catalog.h"

namespace bergy {

// A JSON array of what add_files took from within the table's own folders.
inline constexpr std::string_view kAdoptedPathsKey = "bergy.adopted-paths";
std::vector<std::string> AdoptedPaths(const TableMetadata& table);
// The reverse: the property's value.
std::string FormatAdoptedPaths(std::span<const std::string> paths);

// Fails for a table whose files may be shared with another (gc.enabled=false).
Status CheckMayDeleteFiles(const TableMetadata& table);

// For one thread at a time.
class Territory {
 public:
  explicit Territory(LoadedTable table);

  // The same for all the ways to write one place: schemes, links among its folders, and dots.
  std::string Spelling(const std::string& location);

  bool Contains(const std::string& location);
  // It must be in the table's own folders, but not in another table's there, and not adopted.
  Result<bool> MayDelete(const std::string& location);

 private:
  // The innermost own folder that has this spelling in it, or null.
  const std::string* HomeOf(const std::string& spelling) const;
  Result<bool> IsInOtherTable(const std::string& folder, const std::string& home);

  LoadedTable table_;
  std::vector<std::string> own_folders_;
  std::string metadata_folder_;
  // Set if there is a name mapping, which is the only trace that other engines' add_files leaves.
  std::optional<std::string> only_data_folder_;
  std::vector<std::string> adopted_;
  std::map<std::string, std::string, std::less<>> folder_spellings_;
  std::map<std::string, bool> is_other_table_;
};

}  // namespace bergy
