// The procedures that move a table to another of its snapshots.
#include "sql/procedures.h"
#include "sql/query.h"

namespace bergy {
namespace {

Outcome MoveCurrentSnapshot(const Table& table, Status (Transaction::*move)(const VersionName&),
                            const std::string& version) {
  Transaction transaction = TRY(table.NewTransaction());
  TRY((transaction.*move)(version));
  const auto id_of = [](const Table& state) {
    return state.CurrentSnapshot().transform([](const SnapshotInfo& info) { return info.id; });
  };
  const std::optional<int64_t> before = id_of(table);
  const std::optional<int64_t> after = id_of(TRY(transaction.Commit()));
  return NumbersRow(
      {{"previous_snapshot_id", before}, {"current_snapshot_id", after}},
      before == after ? "" : std::format("made snapshot {} of {} current", after.value_or(0), table.name()));
}

Outcome RollbackToSnapshot(Session& session, const std::string& name, const Arguments& arguments) {
  return MoveCurrentSnapshot(TRY(TableForStatement(session, name)), &Transaction::RollbackTo,
                             TRY(EvaluateText(session, TRY(RequiredArgument(arguments, "snapshot_id")))));
}

// As in Java: the last ancestor from before that time, whatever was current then.
Outcome RollbackToTimestamp(Session& session, const std::string& name, const Arguments& arguments) {
  const Table table = TRY(TableForStatement(session, name));
  const std::span<const Token> time = TRY(RequiredArgument(arguments, "timestamp"));
  const int64_t millis = TRY(EvaluateMillis(session, time));
  const TableMetadata& metadata = *table.state().loaded.metadata;
  for (const Snapshot* ancestor : Ancestors(metadata, metadata.Head())) {
    if (ancestor->timestamp_ms < millis)
      return MoveCurrentSnapshot(table, &Transaction::RollbackTo, std::to_string(ancestor->id));
  }
  return NotFound("{} has no snapshot older than {}", table.name(), SourceOf(time));
}

Outcome SetCurrent(Session& session, const std::string& name, const Arguments& arguments) {
  const Table table = TRY(TableForStatement(session, name));
  if (arguments.contains("snapshot_id") == arguments.contains("ref"))
    return Invalid("give either snapshot_id or ref");
  const std::span<const Token> version = arguments.at(arguments.contains("ref") ? "ref" : "snapshot_id");
  return MoveCurrentSnapshot(table, &Transaction::SetCurrentSnapshot, TRY(EvaluateText(session, version)));
}

}  // namespace

std::vector<Procedure> HistoryProcedures() {
  return {{"rollback_to_snapshot", {"snapshot_id"}, RollbackToSnapshot},
          {"rollback_to_timestamp", {"timestamp"}, RollbackToTimestamp},
          {"set_current_snapshot", {"snapshot_id", "ref"}, SetCurrent}};
}

}  // namespace bergy
