// Whether other writers' commits leave an edit as right as it was.
#pragma once

#include "commit/snapshot_edit.h"

namespace bergy {

// Each can be switched off, so that the simulator can show that it would notice.
struct ConflictRules {
  bool rows_added = true;     // To the region that the edit read, if it is serializable.
  bool rows_removed = true;   // From there, if it also depends on rows that it keeps.
  bool files_removed = true;  // That the edit points deletes at.
  bool deletes_added = true;  // To a file that the edit removes or points deletes at.
};

// Looks at each snapshot of the branch since the edit's read, once. Gives kConflict with the reason.
Status CheckConflicts(const TableMetadata& table, const SnapshotEdit& edit, Storage& storage,
                      const ConflictRules& rules);

}  // namespace bergy
