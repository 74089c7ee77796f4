// Making a column required, which only its rows can allow.
#pragma once

#include "commit/pending_commit.h"

namespace bergy {

// Reads the columns that are optional in the table and required in `next`, on every branch, and fails if one
// holds a null. Statistics spare it most files.
Status CheckNewlyRequired(const TableMetadata& table, const Schema& next, const PendingCommit& pending);

}  // namespace bergy
