#include "commit/ref_intents.h"

#include "base/text.h"
#include "commit/conflicts.h"
#include "commit/edit_builder.h"
#include "manifest/snapshot_changes.h"
#include "metadata/history.h"
#include "metadata/metadata_json.h"
#include "schema/sort_key.h"

namespace bergy {
namespace {

using RefUpdates = Result<std::vector<Update>>;

const char* KindOfRef(bool is_branch) { return is_branch ? "branch" : "tag"; }

std::vector<Update> MoveBranch(const TableMetadata& table, const std::string& name, int64_t snapshot_id) {
  SnapshotRef ref = table.refs.contains(name) ? table.refs.at(name) : SnapshotRef();
  ref.snapshot_id = snapshot_id;
  return {update::SetSnapshotRef{name, ref}};
}

Status CheckNotPicked(const TableMetadata& table, const Snapshot& picked, const std::string& wap_id) {
  for (const Snapshot* ancestor : Ancestors(table, table.Head())) {
    Properties summary = TRY(DetailsOf(*ancestor)).summary;
    if (ancestor == &picked)
      return Invalid("cannot cherry-pick snapshot {}: it is an ancestor of the current one", picked.id);
    if (summary[kSourceSnapshotKey] == std::to_string(picked.id))
      return Invalid("cannot cherry-pick snapshot {}: it was picked already, as {}", picked.id, ancestor->id);
    if (!wap_id.empty() && (summary[kWapIdKey] == wap_id || summary[kPublishedWapIdKey] == wap_id))
      return Invalid("the changes staged as {} were published already", Excerpt(wap_id));
  }
  return {};
}

// The snapshot's files as an edit of main. A dynamic overwrite stands only if its partitions are as they
// were.
Result<SnapshotEdit> EditLike(const TableMetadata& table, const Snapshot& picked, bool is_append,
                              Ledger& ledger) {
  EditBuilder builder(table, ledger);
  std::set<std::string> partitions;
  TRY(VisitChanges(ledger.storage(), picked, table, [&](const EntryView& view) -> Status {
    DataFile file = TRY(view.Materialize()).file;
    partitions.insert(PartitionKey(file.spec_id, file.partition));
    file.first_row_id.reset();
    if (view.is_live() && file.content != FileContent::kData)
      return Unsupported("cannot cherry-pick snapshot {}: it has delete files", picked.id);
    if (view.is_live()) return builder.Add(std::move(file));
    builder.Remove(file);
    return {};
  }));
  SnapshotEdit edit = TRY(std::move(builder).Finish());
  edit.schema_id = picked.schema_id.value_or(edit.schema_id);
  if (is_append) return edit;
  edit.summary[kReplacePartitionsKey] = "true";
  edit.read =
      ReadSet{.snapshot_id = picked.parent_id,
              .is_affected = [partitions](const TableMetadata&, const std::vector<ManifestEntry>& added) {
                return std::ranges::any_of(added, [&](const ManifestEntry& entry) {
                  return partitions.contains(PartitionKey(entry.file.spec_id, entry.file.partition));
                });
              }};
  return edit;
}

}  // namespace

Intent SetCurrentSnapshotIntent(int64_t snapshot_id, bool must_be_ancestor) {
  return [=](const TableMetadata& table, Attempt&) -> RefUpdates {
    const Snapshot* target = TRY(VersionById(table, snapshot_id)).snapshot;
    if (target == table.Head()) return {};
    if (must_be_ancestor && !std::ranges::contains(Ancestors(table, table.Head()), target)) {
      return Invalid(
          "cannot roll back to snapshot {}: it is not an ancestor of the current one (rollback --any, or "
          "set_current_snapshot in SQL, goes to any)",
          snapshot_id);
    }
    return MoveBranch(table, std::string(kMainBranch), snapshot_id);
  };
}

Intent SetRefIntent(std::string name, SnapshotRef ref, bool may_replace) {
  return [name = std::move(name), ref, may_replace](const TableMetadata& table, Attempt&) -> RefUpdates {
    const auto old = table.refs.find(name);
    if (old == table.refs.end()) return std::vector<Update>{update::SetSnapshotRef{name, ref}};
    if (!may_replace || old->second.is_branch != ref.is_branch)
      return AlreadyExists("{} {} already exists", KindOfRef(old->second.is_branch), name);
    SnapshotRef next = ref;
    if (!next.min_snapshots_to_keep) next.min_snapshots_to_keep = old->second.min_snapshots_to_keep;
    if (!next.max_snapshot_age_ms) next.max_snapshot_age_ms = old->second.max_snapshot_age_ms;
    if (!next.max_ref_age_ms) next.max_ref_age_ms = old->second.max_ref_age_ms;
    return next == old->second ? std::vector<Update>()
                               : std::vector<Update>{update::SetSnapshotRef{name, next}};
  };
}

Intent DropRefIntent(std::string name, bool is_branch) {
  return [name = std::move(name), is_branch](const TableMetadata& table, Attempt&) -> RefUpdates {
    const auto old = table.refs.find(name);
    if (name == kMainBranch) return Invalid("the main branch cannot be dropped");
    if (old == table.refs.end()) return NotFound("no {} {}", KindOfRef(is_branch), name);
    if (old->second.is_branch != is_branch)
      return Invalid("{} is a {}, not a {}", name, KindOfRef(!is_branch), KindOfRef(is_branch));
    return std::vector<Update>{update::RemoveSnapshotRef{name}};
  };
}

Intent FastForwardIntent(std::string branch, int64_t snapshot_id) {
  return [branch = std::move(branch), snapshot_id](const TableMetadata& table, Attempt&) -> RefUpdates {
    const Snapshot* head = table.Head(branch);
    const Snapshot* target = TRY(VersionById(table, snapshot_id)).snapshot;
    if (head != nullptr && !table.refs.at(branch).is_branch)
      return Invalid("{} is a tag, and only a branch can be fast-forwarded", branch);
    if (head == target) return {};
    if (head != nullptr && !std::ranges::contains(Ancestors(table, target), head))
      return Invalid(
          "cannot fast-forward {}: it is not an ancestor of snapshot {}, so its own commits would be lost",
          branch, snapshot_id);
    return MoveBranch(table, branch, snapshot_id);
  };
}

Intent CherryPickIntent(int64_t snapshot_id, Context context) {
  return [snapshot_id, context = std::move(context)](const TableMetadata& table,
                                                     Attempt& attempt) -> RefUpdates {
    const Snapshot& picked = *TRY(VersionById(table, snapshot_id)).snapshot;
    Properties summary = TRY(DetailsOf(picked)).summary;
    TRY(CheckNotPicked(table, picked, summary[kWapIdKey]));
    const Snapshot* head = table.Head();
    if (picked.parent_id == (head != nullptr ? std::optional(head->id) : std::nullopt))
      return MoveBranch(table, std::string(kMainBranch), snapshot_id);
    const bool is_append = summary["operation"] == "append";
    if (!is_append && summary[kReplacePartitionsKey] != "true")
      return Invalid(
          "cannot cherry-pick snapshot {}: main has moved on since, and it is neither an append nor a "
          "dynamic overwrite",
          snapshot_id);
    SnapshotEdit edit = TRY(EditLike(table, picked, is_append, attempt.files));
    edit.summary[kSourceSnapshotKey] = std::to_string(snapshot_id);
    if (!summary[kWapIdKey].empty()) edit.summary[kPublishedWapIdKey] = summary[kWapIdKey];
    if (Status clear = CheckConflicts(table, edit, attempt.files.storage(), {}); !clear) {
      // Trying again would not help.
      if (FailedWith(clear, ErrorKind::kConflict)) clear.error().kind = ErrorKind::kInvalid;
      TRY(At(std::format("cannot cherry-pick snapshot {}", snapshot_id), std::move(clear)));
    }
    return BuildSnapshot(table, edit, attempt, context);
  };
}

}  // namespace bergy
