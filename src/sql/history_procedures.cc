// The procedures that move branches and look at their history.
#include "columns/cells.h"
#include "sql/evaluate.h"
#include "sql/procedures.h"
#include "sql/writing.h"

namespace bergy {
namespace {

Result<std::optional<int64_t>> HeadId(const Transaction& transaction, std::string_view branch) {
  const Table table = TRY(transaction.table());
  const Snapshot* head = table.state().loaded.metadata->Head(branch);
  return head != nullptr ? std::optional(head->id) : std::nullopt;
}

struct Move {
  std::optional<int64_t> before;
  std::optional<int64_t> after;
  std::string committed;
};

Result<Move> MoveBranchBy(Session& session, const std::string& name, std::string_view branch,
                          const std::function<Status(Transaction&)>& step) {
  const Table table = TRY(TableForStatement(session, name));
  Move move;
  move.committed =
      TRY(Write(session, {.table = table}, WriteKind::kMetadata,
                [&](Transaction& transaction) -> Result<std::string> {
                  move.before = TRY(HeadId(transaction, branch));
                  TRY(step(transaction));
                  move.after = TRY(HeadId(transaction, branch));
                  if (move.before == move.after) return "";
                  if (branch != kMainBranch)
                    return std::format("moved branch {} of {} to snapshot {}", branch, table.name(),
                                       move.after.value_or(0));
                  return std::format("made snapshot {} of {} current", move.after.value_or(0), table.name());
                }))
          .committed;
  return move;
}

Outcome MoveCurrentSnapshot(Session& session, const std::string& name,
                            Status (Transaction::*step)(const VersionName&), const std::string& version) {
  const Move move = TRY(MoveBranchBy(session, name, kMainBranch,
                                     [&](Transaction& transaction) { return (transaction.*step)(version); }));
  return OneRow({{"previous_snapshot_id", move.before}, {"current_snapshot_id", move.after}}, move.committed);
}

Outcome RollbackToSnapshot(Session& session, const std::string& name, const Arguments& arguments) {
  return MoveCurrentSnapshot(session, name, &Transaction::RollbackTo,
                             TRY(TextArgument(session, arguments, "snapshot_id")));
}

// As in Java: the last ancestor from before that time, whatever was current then.
Outcome RollbackToTimestamp(Session& session, const std::string& name, const Arguments& arguments) {
  const Table table = TRY(TableForStatement(session, name));
  const std::span<const Token> time = TRY(RequiredArgument(arguments, "timestamp"));
  const int64_t millis = TRY(EvaluateMillis(session, time));
  const TableMetadata& metadata = *table.state().loaded.metadata;
  for (const Snapshot* ancestor : Ancestors(metadata, metadata.Head())) {
    if (ancestor->timestamp_ms < millis)
      return MoveCurrentSnapshot(session, name, &Transaction::RollbackTo, std::to_string(ancestor->id));
  }
  return NotFound("{} has no snapshot older than {}", table.name(), SourceOf(time));
}

Outcome SetCurrent(Session& session, const std::string& name, const Arguments& arguments) {
  if (arguments.contains("snapshot_id") == arguments.contains("ref"))
    return Invalid("give either snapshot_id or ref");
  return MoveCurrentSnapshot(
      session, name, &Transaction::SetCurrentSnapshot,
      TRY(TextArgument(session, arguments, arguments.contains("ref") ? "ref" : "snapshot_id")));
}

Outcome FastForward(Session& session, const std::string& name, const Arguments& arguments) {
  const std::string branch = TRY(TextArgument(session, arguments, "branch"));
  const std::string to = TRY(TextArgument(session, arguments, "to"));
  const Move move = TRY(MoveBranchBy(
      session, name, branch, [&](Transaction& transaction) { return transaction.FastForward(branch, to); }));
  return OneRow({{"branch_updated", branch}, {"previous_ref", move.before}, {"updated_ref", move.after}},
                move.committed);
}

Outcome PickSnapshot(Session& session, const std::string& name, int64_t id) {
  Move move = TRY(MoveBranchBy(session, name, kMainBranch, [&](Transaction& transaction) {
    return transaction.CherryPick(std::to_string(id));
  }));
  return OneRow({{"source_snapshot_id", id}, {"current_snapshot_id", move.after}}, std::move(move.committed));
}

Result<const Snapshot*> SnapshotArgument(Session& session, const Table& table, const Arguments& arguments) {
  return TRY(At(table.name(), VersionByName(*table.state().loaded.metadata,
                                            TRY(TextArgument(session, arguments, "snapshot_id")))))
      .snapshot;
}

Outcome CherryPick(Session& session, const std::string& name, const Arguments& arguments) {
  const Table table = TRY(TableForStatement(session, name));
  return PickSnapshot(session, name, TRY(SnapshotArgument(session, table, arguments))->id);
}

Outcome PublishChanges(Session& session, const std::string& name, const Arguments& arguments) {
  const Table table = TRY(TableForStatement(session, name));
  return PickSnapshot(
      session, name,
      TRY(SnapshotStagedAs(*table.state().loaded.metadata, TRY(TextArgument(session, arguments, "wap_id")))));
}

Outcome AncestorsOf(Session& session, const std::string& name, const Arguments& arguments) {
  const Table table = TRY(TableForStatement(session, name));
  const TableMetadata& metadata = *table.state().loaded.metadata;
  std::vector<Datum> rows;
  for (const Snapshot* ancestor : Ancestors(metadata, arguments.contains("snapshot_id")
                                                          ? TRY(SnapshotArgument(session, table, arguments))
                                                          : metadata.Head()))
    rows.push_back(Datum::Nested({ancestor->id, ancestor->timestamp_ms}));
  return SqlResult{TRY(ReaderOfRows(
      std::vector<Field>{{0, "snapshot_id", {TypeId::kLong}}, {0, "timestamp", {TypeId::kLong}}}, rows))};
}

}  // namespace

std::vector<Procedure> HistoryProcedures() {
  return {{"rollback_to_snapshot", {"snapshot_id"}, RollbackToSnapshot},
          {"rollback_to_timestamp", {"timestamp"}, RollbackToTimestamp},
          {"set_current_snapshot", {"snapshot_id", "ref"}, SetCurrent},
          {"fast_forward", {"branch", "to"}, FastForward},
          {"cherrypick_snapshot", {"snapshot_id"}, CherryPick},
          {"publish_changes", {"wap_id"}, PublishChanges},
          {"ancestors_of", {"snapshot_id"}, AncestorsOf}};
}

}  // namespace bergy
