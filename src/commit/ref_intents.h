// The steps that move branches and tags.
#pragma once

#include "commit/pending_commit.h"

namespace bergy {

Intent SetCurrentSnapshotIntent(int64_t snapshot_id, bool must_be_ancestor);
// A ref that is replaced keeps the retention that `ref` leaves out.
Intent SetRefIntent(std::string name, SnapshotRef ref, bool may_replace);
Intent DropRefIntent(std::string name, bool is_branch);
Intent FastForwardIntent(std::string branch, int64_t snapshot_id);
Intent CherryPickIntent(int64_t snapshot_id, Context context);

}  // namespace bergy
