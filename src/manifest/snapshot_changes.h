// The files that one snapshot added and removed.
#pragma once

#include "manifest/manifest_reader.h"

namespace bergy {

// In the summary of a snapshot that changes no row, though its operation is "delete".
inline constexpr std::string_view kSameRowsKey = "bergy.same-rows";

// From its summary; "overwrite" if that does not say, and "replace" if it has kSameRowsKey.
Result<std::string> OperationOf(const Snapshot& snapshot);

// Visits its entries that are kAdded or kDeleted, with row ids inherited.
Status VisitChanges(Storage& storage, const Snapshot& snapshot, const TableMetadata& table,
                    const EntryVisitor& visit);

}  // namespace bergy
