// The promise of bergy.enforce-unique: no two rows have the same identifier fields.
#pragma once

#include "commit/pending_commit.h"

namespace bergy {

// The intent, which now fails if the table would break the promise after it. That is checked again on each
// attempt to commit, and so holds against other writers too.
Intent WithUniqueKeys(Intent intent, const PendingCommit& pending);

}  // namespace bergy
