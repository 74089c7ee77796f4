#include "commit/conflicts.h"

#include <algorithm>
#include "manifest/snapshot_changes.h"
#include "metadata/history.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

class ConflictFinder {
 public:
  ConflictFinder(const TableMetadata& table, const SnapshotEdit& edit, const ConflictRules& rules)
      : table_(table), read_(*edit.read), rules_(rules) {
    for (const auto* files : {&edit.removed, &edit.referenced}) {
      for (const auto& [key, file] : *files) {
        if (file.content != FileContent::kData) continue;
        touched_paths_.insert(file.path);
        touched_partitions_.insert(PartitionKey(file.spec_id, file.partition));
      }
    }
  }

  // `moves_rows` is for compaction, which neither adds nor removes any.
  Status See(const EntryView& view, bool moves_rows) {
    const DataFile& file = view.entry.file;
    const bool is_data = file.content == FileContent::kData;
    if (rules_.files_removed && is_data && !view.is_live() && touched_paths_.contains(file.path))
      return Conflict("another writer removed or rewrote {}", file.path);
    if (rules_.deletes_added && !is_data && view.is_live() && MayApplyToTouched(view))
      return Conflict("another writer deleted rows from a file that this change also deletes from");
    if (moves_rows || !read_.is_serializable || (!is_data && !view.is_live()) ||
        !view.MayMatch(read_.region, *table_.FindSpec(file.spec_id)))
      return {};
    if (is_data && view.is_live()) {
      if (rules_.rows_added) added_.push_back(view.entry);
      return {};
    }
    return rules_.rows_removed && read_.depends_on_kept_rows
               ? Conflict("another writer deleted rows that this change may have read")
               : Status();
  }

  Status CheckAdded() && {
    if (added_.empty()) return {};
    const Result<bool> is_affected = read_.is_affected ? read_.is_affected(table_, std::move(added_)) : true;
    // Files that were compacted and expired since can no longer be tested.
    if (FailedWith(is_affected, ErrorKind::kNotFound) || TRY(is_affected))
      return Conflict("another writer added rows that this change may apply to");
    return {};
  }

 private:
  bool MayApplyToTouched(const EntryView& view) const {
    const DataFile& file = view.entry.file;
    if (file.content == FileContent::kEqualityDeletes) {
      if (read_.keeps_data_files) return false;
      if (DeletesEverywhere(table_, file.spec_id)) return !touched_paths_.empty();
    } else if (const std::optional<std::string> path = view.OnlyDataFile()) {
      return touched_paths_.contains(*path);
    }
    return touched_partitions_.contains(PartitionKey(file.spec_id, file.partition));
  }

  const TableMetadata& table_;

  const ReadSet& read_;
  const ConflictRules& rules_;
  std::set<std::string> touched_paths_;
  std::set<std::string> touched_partitions_;
  std::vector<ManifestEntry> added_;
};

}  // namespace

Status CheckConflicts(const TableMetadata& table, const SnapshotEdit& edit, Storage& storage,
                      const ConflictRules& rules) {
  if (!edit.read) return {};
  std::vector<const Snapshot*> since =
      TRY(SnapshotsSince(table, edit.read->snapshot_id, table.Head(edit.branch)));
  std::erase_if(since, [&](const Snapshot* snapshot) { return edit.read->cleared->contains(snapshot->id); });
  if (since.empty()) return {};
  ConflictFinder finder(table, edit, rules);
  for (const Snapshot* snapshot : since) {
    const std::string operation = TRY(OperationOf(*snapshot));
    if (operation == "append" && !edit.read->is_serializable) continue;
    TRY(VisitChanges(storage, *snapshot, table,
                     [&](const EntryView& view) { return finder.See(view, operation == "replace"); }));
  }
  TRY(std::move(finder).CheckAdded());
  for (const Snapshot* snapshot : since) edit.read->cleared->insert(snapshot->id);
  return {};
}

}  // namespace bergy
