// Metadata files: reading, naming and writing them, and finding them without a catalog.
#pragma once

#include "catalog/catalog.h"
#include "storage/ledger.h"

namespace bergy {

// Plain, or compressed with gzip or zstd.
Result<LoadedTable> ReadMetadataFile(const std::shared_ptr<Storage>& storage, const std::string& location);

// Returns the new file's location, numbered to follow `previous_location`.
Result<std::string> WriteMetadataFile(Ledger& ledger, const TableMetadata& table,
                                      std::string_view previous_location);

// The same two for a view.
Result<ViewMetadata> ReadViewFile(Storage& storage, const std::string& location);
Result<std::string> WriteViewFile(Ledger& ledger, const ViewMetadata& view,
                                  std::string_view previous_location);

// Opens a table by its folder or one metadata file. Its files are read from where it was found, wherever
// it says it is.
Result<LoadedTable> LoadTableAt(const std::shared_ptr<Storage>& storage, const std::string& path);

// For a catalog's table, which may have been registered after a move.
LoadedTable WhereRegistered(LoadedTable table);

// The newest metadata file in a table's folder.
Result<std::string> FindCurrentMetadata(Storage& storage, const std::string& table_folder);
// From "00003-<uuid>.metadata.json" or "v3.metadata.json".
std::optional<int64_t> VersionInName(std::string_view location);
bool IsMetadataFileName(std::string_view name);

}  // namespace bergy
