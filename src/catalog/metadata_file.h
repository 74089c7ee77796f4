// Metadata files: reading, naming and writing them, and finding them without a catalog.
#pragma once

#include "catalog/catalog.h"
#include "storage/ledger.h"

namespace bergy {

// Plain or gzipped.
Result<LoadedTable> ReadMetadataFile(const std::shared_ptr<Storage>& storage, const std::string& location);

// Returns the new file's location, numbered to follow `previous_location`.
Result<std::string> WriteMetadataFile(Ledger& ledger, const TableMetadata& table,
                                      std::string_view previous_location);

// Opens a table by its folder or one metadata file. Its files are read from where it was found, wherever
// it says it is.
Result<LoadedTable> LoadTableAt(const std::shared_ptr<Storage>& storage, const std::string& path);

}  // namespace bergy
