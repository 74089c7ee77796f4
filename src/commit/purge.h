// Deleting a dropped table's files.
#pragma once

#include "base/context.h"
#include "catalog/catalog.h"

namespace bergy {

// Deletes the files in its own folders that the table refers to, children before the files that list them.
Status PurgeFiles(const LoadedTable& table, const Context& context);

}  // namespace bergy
