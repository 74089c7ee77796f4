// An output outlives any transaction, so it may have landed already, or have been discarded.
#pragma once

#include <unordered_set>

#include "table/state.h"

namespace bergy {

// Outputs are discarded whole, and removed as orphans oldest first, so the first file of each is enough.
Status CheckStillThere(const Table& table, std::span<const std::string> first_files);

// A step that changes nothing, and fails if the branch has had one of the files. `sequence_number` is the
// table's from before they were written. If compaction and expiry have left no trace of a file, it is
// deleted.
Intent NotLandedIntent(std::unordered_set<std::string> paths, int64_t sequence_number,
                       const TransactionState& state);

}  // namespace bergy
