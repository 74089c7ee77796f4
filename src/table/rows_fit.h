// Whether a table's rows are what a schema says.
#pragma once

#include "commit/pending_commit.h"
#include "scan/scan_spec.h"

namespace bergy {

// The column is of the spec's schema. Below a null there is nothing to be null.
Result<bool> HoldsNull(const ScanSpec& spec, const FieldPath& column);

// The name of a column that was made required after the snapshot, and holds a null there. Empty if none does.
Result<std::string> RequiredColumnWithNulls(const TableMetadata& table, const Snapshot& snapshot,
                                            const PendingCommit& pending);

// Reads each branch for values that `next` could not hold.
Status CheckRowsFit(const TableMetadata& table, const Schema& next, const PendingCommit& pending);

}  // namespace bergy
