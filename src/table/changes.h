// Table::Changes, for the modules on top.
#pragma once

#include "bergy/table.h"
#include "scan/metadata_table.h"

namespace bergy {

// The rows are read anew by each call of `read`.
Result<MetadataTable> ChangesTable(const Table& table, const ChangesOptions& options);

}  // namespace bergy
