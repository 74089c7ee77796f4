#include "scan/metadata_table.h"

#include "scan/table_of_rows.h"

namespace bergy {

const std::vector<std::string>& MetadataTableNames() {
  static const std::vector<std::string> kNames = {
      "snapshots",      "history",          "refs",         "metadata_log_entries",
      "manifests",      "all_manifests",    "entries",      "all_entries",
      "files",          "data_files",       "delete_files", "all_files",
      "all_data_files", "all_delete_files", "partitions",   "position_deletes"};
  return kNames;
}

Result<MetadataTable> OpenMetadataTable(std::string_view name, const ScanSpec& spec) {
  if (name == "snapshots") return SnapshotsTable(spec);
  if (name == "history") return HistoryTable(spec);
  if (name == "refs") return RefsTable(spec);
  if (name == "metadata_log_entries") return MetadataLogTable(spec);
  if (name == "partitions") return PartitionsTable(spec);
  if (name == "position_deletes") return PositionDeletesTable(spec);
  const EntrySelection selection{name.starts_with("all_"), !name.contains("delete_"),
                                 !name.contains("data_")};
  if (name.ends_with("manifests")) return ManifestsTable(spec, selection.all_snapshots);
  if (name.ends_with("entries")) return EntriesTable(spec, selection);
  if (name.ends_with("files")) return FilesTable(spec, selection);
  return NotFound("no metadata table {}", name);
}

}  // namespace bergy
