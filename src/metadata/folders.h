// Where a table's new files go.
#pragma once

#include "metadata/table_metadata.h"

namespace bergy {

std::string MetadataFolder(const TableMetadata& table);
std::string DataFolder(const TableMetadata& table);

}  // namespace bergy
