#include "scan/changelog.h"

#include <set>
#include "manifest/snapshot_changes.h"

namespace bergy {

Result<std::vector<const Snapshot*>> SnapshotsBetween(const TableMetadata& table, std::optional<int64_t> from,
                                                      const Snapshot* to) {
  std::vector<const Snapshot*> snapshots;
  bool has_reached_start = !from || (to != nullptr && to->id == from);
  for (const Snapshot* snapshot : Ancestors(table, to)) {
    if (snapshot->id == from) break;
    has_reached_start |= snapshot->parent_id == from;
    const std::string operation = TRY(OperationOf(*snapshot));
    if (operation == "replace") continue;
    // What a commit deleted is known only beside the snapshot before it.
    const bool is_unknowable =
        operation != "append" && snapshot->parent_id && table.FindSnapshot(*snapshot->parent_id) == nullptr;
    if (is_unknowable && from)
      return NotFound("the changes of snapshot {} cannot be known, since the one before it has expired",
                      snapshot->id);
    if (!is_unknowable) snapshots.push_back(snapshot);
  }
  if (!has_reached_start)
    return Invalid(
        "snapshot {} is not an ancestor of the one to stop at: it was rolled back, is on another branch, or "
        "the history after it has expired",
        *from);
  std::ranges::reverse(snapshots);
  return snapshots;
}

Result<ChangeTasks> PlanChanges(const ScanSpec& spec, const Snapshot& snapshot) {
  DeleteIndex added_deletes(spec);
  bool has_deletes = false;
  std::vector<ManifestEntry> added;
  std::set<std::string> removed;
  TRY(VisitChanges(*spec.storage, snapshot, *spec.table, [&](const EntryView& view) -> Status {
    if (view.entry.file.content != FileContent::kData) {
      has_deletes |= view.is_live();
      return view.is_live() ? added_deletes.Add(view) : Status();
    }
    if (view.is_live()) added.push_back(view.entry);
    if (!view.is_live()) removed.insert(view.entry.file.path);
    return spec.context.CheckCancelled();
  }));

  ChangeTasks tasks;
  for (const ManifestEntry& entry : added)
    tasks.inserted.push_back({entry.file, true, *entry.sequence_number, added_deletes.For(entry)});
  if ((removed.empty() && !has_deletes) || !snapshot.parent_id) return tasks;
  ScanSpec before = spec;
  before.version.snapshot = spec.table->FindSnapshot(*snapshot.parent_id);
  TRY(ForEachTask(before, [&](ScanTask task) {
    const bool is_removed = removed.contains(task.file.path);
    if (!is_removed)
      task.only_deleted_by = added_deletes.For({.sequence_number = task.sequence_number, .file = task.file});
    if (is_removed || !task.only_deleted_by.empty()) tasks.deleted.push_back(std::move(task));
    return Status();
  }));
  return tasks;
}

}  // namespace bergy
