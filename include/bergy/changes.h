// What to read of the changes to a table's rows.
#pragma once

#include <string>
#include <vector>
#include "bergy/snapshot.h"

namespace bergy {

// Rows come commit by commit, oldest first, with the table's columns and then `_change_type` (INSERT, DELETE,
// UPDATE_BEFORE or UPDATE_AFTER), `_change_ordinal` and `_commit_snapshot_id`. Compaction changes no row.
struct ChangesOptions {
  VersionName from;  // Its own changes are left out. Empty: from the oldest that can still be known.
  VersionName to;    // Empty: the current snapshot.

  // A row that a commit deleted and one that it inserted are an update if they agree on these columns, or on
  // "_row_id".
  std::vector<std::string> key;
  // Whether the rows that a commit only copied to a new file show as deleted and inserted, as in Spark.
  bool carry_overs = false;

  // Goes on with later commits as they come, until Options::cancel. `to` must be empty or a branch.
  bool follow = false;
};

}  // namespace bergy
