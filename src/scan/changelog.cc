#include "scan/changelog.h"

#include <map>
#include <set>
#include "manifest/snapshot_changes.h"

namespace bergy {
namespace {

using DeletesByPath = std::map<std::string, FileDeletes>;

struct RemovedFiles {
  std::set<std::string> paths;  // Of data and delete files.
  bool has_equalities = false;

  // Those of the deletes that may have left the table.
  FileDeletes Among(FileDeletes deletes) const {
    std::erase_if(deletes.positions, [&](const auto& each) { return !paths.contains(each->file().path); });
    if (!has_equalities) deletes.equalities.clear();
    return deletes;
  }
};

// The rows that the earlier deletes of a file hid, and those of the spec's snapshot do not.
Status PlanRevived(const ScanSpec& spec, DeletesByPath earlier, std::vector<ScanTask>& tasks) {
  return ForEachTask(spec, [&](ScanTask task) -> Status {
    const auto found = earlier.find(task.file.path);
    if (found == earlier.end()) return {};
    task.only_deleted_by = std::move(found->second);
    // Nearly always the positions have only moved to a newer delete file, and the rows need not be read.
    if (task.only_deleted_by.equalities.empty()) {
      Positions now = TRY(task.deletes.LoadPositions(task.file.path, spec));
      const int64_t count = now.count();
      now.AddAll(TRY(task.only_deleted_by.LoadPositions(task.file.path, spec)));
      if (now.count() == count) return {};
    }
    tasks.push_back(std::move(task));
    return {};
  });
}

}  // namespace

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
  RemovedFiles removed;
  TRY(VisitChanges(*spec.storage, snapshot, *spec.table, [&](const EntryView& view) -> Status {
    if (!view.is_live()) {
      removed.paths.insert(view.entry.file.path);
      removed.has_equalities |= view.entry.file.content == FileContent::kEqualityDeletes;
    } else if (view.entry.file.content == FileContent::kData) {
      added.push_back(view.entry);
    } else {
      has_deletes = true;
      TRY(added_deletes.Add(view));
    }
    return spec.context.CheckCancelled();
  }));

  ChangeTasks tasks;
  for (const ManifestEntry& entry : added)
    tasks.inserted.push_back({entry.file, true, *entry.sequence_number, added_deletes.For(entry)});
  if ((removed.paths.empty() && !has_deletes) || !snapshot.parent_id) return tasks;
  ScanSpec before = spec;
  before.version.snapshot = spec.table->FindSnapshot(*snapshot.parent_id);
  DeletesByPath lifted;
  TRY(ForEachTask(before, [&](ScanTask task) {
    const bool is_removed = removed.paths.contains(task.file.path);
    if (!is_removed) {
      task.only_deleted_by = added_deletes.For({.sequence_number = task.sequence_number, .file = task.file});
      if (FileDeletes gone = removed.Among(task.deletes); !gone.empty())
        lifted.emplace(task.file.path, std::move(gone));
    }
    if (is_removed || !task.only_deleted_by.empty()) tasks.deleted.push_back(std::move(task));
    return Status();
  }));
  ScanSpec after = spec;
  after.version.snapshot = &snapshot;
  if (!lifted.empty()) TRY(PlanRevived(after, std::move(lifted), tasks.inserted));
  return tasks;
}

}  // namespace bergy
