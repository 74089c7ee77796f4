// Transaction's steps that move branches and tags.
#include "base/text.h"
#include "commit/edit_builder.h"
#include "commit/ref_intents.h"
#include "metadata/properties.h"
#include "table/names.h"
#include "table/rows_fit.h"
#include "table/state.h"

namespace bergy {
namespace {

Result<int64_t> SnapshotIdAt(const TransactionState& state, const VersionName& version) {
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  const Snapshot* target = TRY(VersionNamed(table, state.table.display_name, version)).snapshot;
  if (target == nullptr) return NotFound("{} has no snapshot", state.table.display_name);
  return target->id;
}

// A ref needs a snapshot, so a branch of a table that has none gets an empty one, as in Java.
Result<int64_t> StartEmptyBranch(const TransactionState& state, const std::string& name) {
  Ledger unused(state.pending->storage());
  SnapshotEdit edit = TRY(EditBuilder(state.pending->staged(), unused).Finish());
  edit.branch = name;
  edit.may_create_branch = true;
  TRY(AddStep(state, SnapshotIntent(edit, state.pending->context())));
  return edit.snapshot_id;
}

// Going back is how a table is rescued, so neither nulls nor files that cannot be read stand in its way.
void WarnOfNulls(const TransactionState& state, std::string_view branch) {
  const PendingCommit& pending = *state.pending;
  const TableMetadata& table = pending.staged();
  const std::string column = RequiredColumnWithNulls(table, *table.Head(branch), pending).value_or("");
  if (column.empty()) return;
  pending.context().Warn(std::format(
      "column {} is required (NOT NULL), but now holds nulls on branch {}; fill them in, or DROP NOT NULL",
      column, branch));
}

Status SetRef(const TransactionState& state, const std::string& name, bool is_branch,
              const RefOptions& options) {
  const Retention& kept = options.retention;
  if (name.empty() || !IsValidUtf8(name)) return Invalid("{} cannot name a branch or tag", Excerpt(name));
  if (kept.max_ref_age_ms.value_or(1) < 1 || kept.min_snapshots_to_keep.value_or(1) < 1 ||
      kept.max_snapshot_age_ms.value_or(1) < 1)
    return Invalid("a retention must be above 0");
  if (!is_branch && (kept.min_snapshots_to_keep || kept.max_snapshot_age_ms))
    return Invalid("a tag has one snapshot, and no snapshot retention");
  const TableMetadata& table = TRY(StillOpen(state))->staged();
  const bool starts_empty =
      is_branch && options.at.empty() && table.Head() == nullptr && !table.refs.contains(name);
  const int64_t id = TRY(starts_empty ? StartEmptyBranch(state, name) : SnapshotIdAt(state, options.at));
  TRY(AddStep(state, SetRefIntent(name,
                                  {id, is_branch, kept.min_snapshots_to_keep, kept.max_snapshot_age_ms,
                                   kept.max_ref_age_ms},
                                  options.replace || starts_empty)));
  if (is_branch && !options.at.empty()) WarnOfNulls(state, name);
  return {};
}

// Whoever goes back to before DROP COLUMN expects the column.
void WarnOfDroppedColumns(const TransactionState& state) {
  const TableMetadata& table = state.pending->staged();
  const Schema* then = table.FindSchema(table.Head()->schema_id.value_or(table.current_schema_id));
  if (then == nullptr) return;
  for (const FieldPath& column : AllFields(then->fields)) {
    if (FindField(table.schema().fields, column.field->id)) continue;
    state.pending->context().Warn(std::format(
        "a rollback does not change the schema, so column {} stays dropped; to get it back, run: bergy "
        "rollback {} --schema {}",
        column.name, QuoteForShell(state.table.display_name), then->id));
    return;
  }
}

Status MakeCurrent(const TransactionState& state, const VersionName& version, bool must_be_ancestor) {
  TRY(AddStep(state, SetCurrentSnapshotIntent(TRY(SnapshotIdAt(state, version)), must_be_ancestor)));
  WarnOfDroppedColumns(state);
  WarnOfNulls(state, kMainBranch);
  return {};
}

}  // namespace

Status Transaction::UseBranch(std::string_view branch) {
  const TableMetadata& table = TRY(StillOpen(*state_))->staged();
  if (branch != kMainBranch) {
    const auto ref = table.refs.find(branch);
    if (ref == table.refs.end())
      return NotFound("{} has no branch {}; ALTER TABLE … CREATE BRANCH makes one",
                      state_->table.display_name, branch);
    if (!ref->second.is_branch) return Invalid("{} is a tag, and only a branch can be written to", branch);
  }
  state_->branch = branch;
  return {};
}

Status Transaction::StageAs(std::string_view wap_id) {
  if (!wap_id.empty() &&
      !TRY(BoolProperty(TRY(StillOpen(*state_))->staged().properties, "write.wap.enabled")))
    return Invalid("{} needs 'write.wap.enabled'='true' for a write to be staged",
                   state_->table.display_name);
  state_->wap_id = wap_id;
  return {};
}

Status Transaction::RollbackTo(const VersionName& version) {
  return MakeCurrent(*state_, version, /*must_be_ancestor=*/true);
}

Status Transaction::SetCurrentSnapshot(const VersionName& version) {
  return MakeCurrent(*state_, version, /*must_be_ancestor=*/false);
}

Status Transaction::CreateBranch(std::string_view name, const RefOptions& options) {
  return SetRef(*state_, std::string(name), true, options);
}
Status Transaction::CreateTag(std::string_view name, const RefOptions& options) {
  return SetRef(*state_, std::string(name), false, options);
}
Status Transaction::DropBranch(std::string_view name) {
  return AddStep(*state_, DropRefIntent(std::string(name), true));
}
Status Transaction::DropTag(std::string_view name) {
  return AddStep(*state_, DropRefIntent(std::string(name), false));
}

Status Transaction::FastForward(std::string_view branch, const VersionName& to) {
  const int64_t id = TRY(SnapshotIdAt(*state_, to));
  TRY(AddStep(*state_, FastForwardIntent(std::string(branch), id)));
  WarnOfNulls(*state_, branch);
  return {};
}

Status Transaction::CherryPick(const VersionName& version) {
  const int64_t id = TRY(SnapshotIdAt(*state_, version));
  const PendingCommit& pending = *state_->pending;
  // SET NOT NULL reads only the branches, and a staged snapshot is on none.
  return AddStep(*state_,
                 [pick = CherryPickIntent(id, pending.context()), id, &pending](
                     const TableMetadata& table, Attempt& attempt) -> Result<std::vector<Update>> {
                   std::vector<Update> updates = TRY(pick(table, attempt));
                   const std::string column =
                       TRY(RequiredColumnWithNulls(table, *table.FindSnapshot(id), pending));
                   if (!column.empty())
                     return Invalid(
                         "cannot cherry-pick snapshot {}: column {} is required (NOT NULL) by now, and holds "
                         "nulls there",
                         id, column);
                   return updates;
                 });
}

Status Transaction::Publish(std::string_view wap_id) {
  return CherryPick(std::to_string(
      TRY(At(state_->table.display_name, SnapshotStagedAs(TRY(StillOpen(*state_))->staged(), wap_id)))));
}

}  // namespace bergy
