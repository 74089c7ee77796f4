#include "metadata/folders.h"

namespace bergy {
namespace {

std::string FolderOf(const TableMetadata& table, std::string_view property, std::string_view usual) {
  const auto chosen = table.properties.find(property);
  std::string folder = chosen == table.properties.end() ? table.location : chosen->second;
  while (folder.ends_with('/')) folder.pop_back();
  return chosen == table.properties.end() ? folder.append(usual) : folder;
}

}  // namespace

std::string MetadataFolder(const TableMetadata& table) {
  return FolderOf(table, "write.metadata.path", "/metadata");
}
std::string DataFolder(const TableMetadata& table) { return FolderOf(table, "write.data.path", "/data"); }

std::vector<std::string> OwnFolders(const TableMetadata& table) {
  return {table.location, DataFolder(table), MetadataFolder(table)};
}

}  // namespace bergy
