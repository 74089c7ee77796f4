// The files that a table's metadata names itself, and not through a manifest.
#pragma once

#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace bergy {

// Its snapshots' manifest lists, and its files of statistics.
Result<std::vector<std::string>> ListsAndStatisticsOf(const TableMetadata& table);

// Those in its log, and then the current one.
std::vector<std::string> MetadataFilesOf(const LoadedTable& table);

}  // namespace bergy
