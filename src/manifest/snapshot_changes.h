// The files that one snapshot added and removed.
#pragma once

#include "manifest/manifest_reader.h"

namespace bergy {

// From its summary; "overwrite" if that does not say.
Result<std::string> OperationOf(const Snapshot& snapshot);

// Visits its entries that are kAdded or kDeleted, with row ids inherited.
Status VisitChanges(Storage& storage, const Snapshot& snapshot, const TableMetadata& table,
                    const EntryVisitor& visit);

}  // namespace bergy
