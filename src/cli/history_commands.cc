// log and rollback.
#include <format>
#include <ranges>

#include "cli/output.h"

namespace bergy::cli {
namespace {

Status RunLog(Invocation& call, const Table& table) {
  std::vector<std::vector<Cell>> rows;
  for (const SnapshotInfo& snapshot : table.Snapshots() | std::views::reverse) {
    const auto change = [&](std::string_view key) {
      return snapshot.summary.contains(key) || !snapshot.summary.contains("total-records")
                 ? SummaryCell(snapshot, key)
                 : int64_t{0};
    };
    rows.push_back({snapshot.id, Millis{snapshot.timestamp_ms}, snapshot.operation, change("added-records"),
                    change("deleted-records"), SummaryCell(snapshot, "total-records"),
                    snapshot.is_current_ancestor, CLI::detail::join(snapshot.refs, ", "),
                    CellOf(snapshot.parent_id)});
  }
  return PrintCells(call,
                    {"snapshot_id", "committed_at", "operation", "added_rows", "deleted_rows", "total_rows",
                     "in_current", "refs", "parent_id"},
                    rows);
}

struct RollbackArguments {
  std::string table;
  std::string version;
  bool any = false;
};

Status RunRollback(Invocation& call, const Table& table, const RollbackArguments& arguments) {
  Result<Transaction> transaction = table.NewTransaction();
  if (!transaction) return std::unexpected(transaction.error());
  const Status moved = arguments.any ? transaction->SetCurrentSnapshot(arguments.version)
                                     : transaction->RollbackTo(arguments.version);
  const Result<Table> after = moved.and_then([&] { return transaction->Commit(); });
  if (!after) return std::unexpected(after.error());
  const int64_t from = table.CurrentSnapshot().value_or(SnapshotInfo()).id;
  const int64_t to = after->CurrentSnapshot().value_or(SnapshotInfo()).id;
  if (from == to) {
    call.terminal.Say(std::format("{} is at snapshot {} already", table.name(), to));
  } else {
    call.terminal.Say(
        call.committed.emplace_back(std::format("moved {} from snapshot {} to {}", table.name(), from, to)));
    if (from != 0)
      call.terminal.Say(std::format("to undo this: {} rollback {} --to {} --any", call.program,
                                    QuoteForShell(table.name()), from));
  }
  return call.wants_prose()
             ? Status()
             : PrintRecord(call, {{"previous_snapshot_id", from}, {"current_snapshot_id", to}});
}

}  // namespace

Command AddLogCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App* log = app.add_subcommand("log", "List a table's snapshots, newest first");
  log->footer(
      "in_current is false for a snapshot that was rolled back or is on another branch.\n\nExample:\n  bergy "
      "log db.events");
  log->add_option("TABLE", *name, "Such as db.events, or a path")->required();
  return {log, [name](Invocation& call) {
            return call.warehouse.LoadTable(*name).and_then(
                [&](const Table& table) { return RunLog(call, table); });
          }};
}

Command AddRollbackCommand(CLI::App& app) {
  const auto arguments = std::make_shared<RollbackArguments>();
  CLI::App* rollback = app.add_subcommand("rollback", "Make an earlier snapshot current again");
  rollback->footer(
      "No file is deleted, so a rollback can be undone.\n\nExample:\n  bergy rollback db.events --to "
      "'2024-01-15 10:00:00'");
  rollback->add_option("TABLE", arguments->table, "Such as db.events")->required();
  const CLI::Validator not_empty([](const std::string& text) { return text.empty() ? "it is empty" : ""; },
                                 "");
  rollback->add_option("--to", arguments->version, "A snapshot id, a branch or tag, or a time")
      ->required()
      ->check(not_empty)
      ->type_name("VERSION");
  rollback->add_flag("--any", arguments->any, "Allow a snapshot that is not an ancestor of the current one");
  return {rollback, [arguments](Invocation& call) {
            return call.warehouse.LoadTable(arguments->table).and_then([&](const Table& table) {
              return RunRollback(call, table, *arguments);
            });
          }};
}

}  // namespace bergy::cli
