// The rows that commits inserted and deleted, whether they rewrote files or wrote deletes.
#pragma once

#include "scan/table_scan.h"

namespace bergy {

// The snapshots after `from` up to `to` that change rows, oldest first. Without `from`, they start with the
// oldest one whose changes can still be known.
Result<std::vector<const Snapshot*>> SnapshotsBetween(const TableMetadata& table, std::optional<int64_t> from,
                                                      const Snapshot* to);

// A file that was rewritten has its unchanged rows on both sides.
struct ChangeTasks {
  std::vector<ScanTask> deleted;
  std::vector<ScanTask> inserted;
};

// The spec's filter must be true, and its snapshot is not looked at.
Result<ChangeTasks> PlanChanges(const ScanSpec& spec, const Snapshot& snapshot);

}  // namespace bergy
