// Metadata files: reading, naming and writing them, and finding them without a catalog.
#pragma once

#include "catalog/catalog.h"
#include "storage/ledger.h"

namespace bergy {

// On a table that was registered after a move: a JSON array of the places that its older files are recorded
// under, which all stand for its location now.
inline constexpr std::string_view kFormerLocationsKey = "bergy.former-locations";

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

// The folder that the table's metadata file was found in, standing for each other place that the table has
// files recorded under. Empty for a table that has not moved.
std::vector<Relocation> MovesOf(const LoadedTable& table);

}  // namespace bergy
