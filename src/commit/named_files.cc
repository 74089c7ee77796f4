#include "commit/named_files.h"

#include "metadata/metadata_json.h"
#include "metadata/statistics.h"

namespace bergy {

Result<std::vector<std::string>> ListsAndStatisticsOf(const TableMetadata& table) {
  std::vector<std::string> paths;
  for (const auto& snapshot : table.snapshots) {
    // Format 1 may have no list.
    if (std::string list = TRY(DetailsOf(*snapshot)).manifest_list; !list.empty())
      paths.push_back(std::move(list));
  }
  for (const StatisticsFile& file : TRY(StatisticsFiles(table))) paths.push_back(file.path);
  return paths;
}

std::vector<std::string> MetadataFilesOf(const LoadedTable& table) {
  std::vector<std::string> paths;
  for (const MetadataLogEntry& entry : table.metadata->metadata_log) paths.push_back(entry.file);
  paths.push_back(table.metadata_location);
  return paths;
}

}  // namespace bergy
