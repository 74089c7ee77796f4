// The promise of bergy.enforce-unique: no two rows have the same identifier fields.
#pragma once

#include "commit/pending_commit.h"
#include "scan/table_scan.h"

namespace bergy {

// A key, as "id = 5", that a row of the files chosen shares with another row of the spec's snapshot. Empty if
// there is none.
Result<std::string> FindRepeatedKey(ScanSpec spec, TaskChoice suspects);

// The intent, which now fails if the table would break the promise after it. That is checked again on each
// attempt to commit, and so holds against other writers too.
Intent WithUniqueKeys(Intent intent, const PendingCommit& pending);

}  // namespace bergy
