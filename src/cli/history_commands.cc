// log and rollback.
#include <algorithm>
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
  if (const int64_t deletes = PendingDeletes(table.CurrentSnapshot()); deletes > 0)
    call.terminal.Say(
        std::format("note: the rows are as stored, with {} not subtracted", Counted(deletes, "delete")));
  return PrintCells(call,
                    {"snapshot_id", "committed_at", "operation", "added_rows", "deleted_rows", "total_rows",
                     "in_current", "refs", "parent_id"},
                    rows);
}

struct RollbackArguments {
  std::string table;
  std::string version;
  std::string schema;
  bool any = false;
};

constexpr std::string_view kPrevious = "previous";

// A ref of that name wins.
Result<VersionName> VersionMeant(const Table& table, const std::string& typed) {
  if (typed != kPrevious || std::ranges::contains(table.Refs(), typed, &RefInfo::name)) return typed;
  if (const std::optional<int64_t> parent = table.CurrentSnapshot().value_or(SnapshotInfo()).parent_id)
    return std::to_string(*parent);
  return std::unexpected(Error{ErrorKind::kNotFound, table.name() + " has no previous snapshot"});
}

Result<Table> RolledBack(const Table& table, const RollbackArguments& arguments) {
  Result<Transaction> transaction = table.NewTransaction();
  if (!transaction) return std::unexpected(transaction.error());
  Status staged;
  if (!arguments.schema.empty())
    staged = transaction->RestoreSchema(
        arguments.schema == kPrevious ? std::nullopt : std::optional(std::stoi(arguments.schema)));
  if (staged && !arguments.version.empty()) {
    staged = VersionMeant(table, arguments.version).and_then([&](const VersionName& version) {
      return arguments.any ? transaction->SetCurrentSnapshot(version) : transaction->RollbackTo(version);
    });
  }
  return staged.and_then([&] { return transaction->Commit(); });
}

void TellOfSchema(Invocation& call, const Table& table, int to) {
  const int from = table.schema().id;
  if (from == to) return call.terminal.Say(std::format("{} has schema {} already", table.name(), to));
  call.terminal.Say(
      call.committed.emplace_back(std::format("moved {} from schema {} to {}", table.name(), from, to)));
  call.terminal.Say(std::format("to undo this: {} rollback {} --schema {}", call.program,
                                QuoteForShell(table.name()), from));
}

void TellOfSnapshot(Invocation& call, const Table& table, int64_t from, int64_t to) {
  if (from == to) {
    call.terminal.Say(std::format("{} is at snapshot {} already", table.name(), to));
  } else {
    call.terminal.Say(
        call.committed.emplace_back(std::format("moved {} from snapshot {} to {}", table.name(), from, to)));
    if (from != 0)
      call.terminal.Say(std::format("to undo this: {} rollback {} --to {} --any", call.program,
                                    QuoteForShell(table.name()), from));
  }
}

Status RunRollback(Invocation& call, const Table& table, const RollbackArguments& arguments) {
  const Result<Table> after = RolledBack(table, arguments);
  if (!after) return std::unexpected(after.error());
  const int64_t from = table.CurrentSnapshot().value_or(SnapshotInfo()).id;
  const int64_t to = after->CurrentSnapshot().value_or(SnapshotInfo()).id;
  if (!arguments.schema.empty()) TellOfSchema(call, table, after->schema().id);
  if (!arguments.version.empty()) TellOfSnapshot(call, table, from, to);
  return call.wants_prose()
             ? Status()
             : PrintRecord(call, {{"previous_snapshot_id", from}, {"current_snapshot_id", to}});
}

}  // namespace

Command AddLogCommand(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App* log = app.add_subcommand("log", "List a table's snapshots, newest first");
  log->footer(
      "in_current is false for a snapshot that was rolled back or is on another branch.\nThe rows are those "
      "stored: merge-on-read deletes are not subtracted.\n\nExample:\n  bergy "
      "log db.events");
  log->add_option("TABLE", *name, "Such as db.events, or a path")->required();
  return {log, [name](Invocation& call) {
            return call.warehouse.LoadTable(*name).and_then(
                [&](const Table& table) { return RunLog(call, table); });
          }};
}

Command AddRollbackCommand(CLI::App& app) {
  const auto arguments = std::make_shared<RollbackArguments>();
  CLI::App* rollback = app.add_subcommand("rollback", "Make an earlier snapshot or schema current again");
  rollback->footer(
      "No file is deleted, so a rollback can be undone.\n\nExample:\n  bergy rollback db.events --to "
      "'2024-01-15 10:00:00'");
  rollback->add_option("TABLE", arguments->table, "Such as db.events")->required();
  const CLI::Validator not_empty([](const std::string& text) { return text.empty() ? "it is empty" : ""; },
                                 "");
  rollback->add_option("--to", arguments->version, "A snapshot id, a branch or tag, a time, or previous")
      ->check(not_empty)
      ->type_name("VERSION");
  rollback->add_flag("--any", arguments->any, "Allow a snapshot that is not an ancestor of the current one");
  const CLI::Validator schema_id(
      [](const std::string& text) {
        const bool is_id =
            !text.empty() && text.size() < 10 && text.find_first_not_of("0123456789") == std::string::npos;
        return is_id || text == kPrevious ? "" : "it is neither a schema's id nor previous";
      },
      "");
  rollback
      ->add_option("--schema", arguments->schema, "Restore a schema, and so a dropped column; --to does not")
      ->check(schema_id)
      ->type_name("ID|previous");
  rollback->callback([arguments] {
    if (arguments->version.empty() && arguments->schema.empty()) throw CLI::RequiredError("--to or --schema");
  });
  return {rollback, [arguments](Invocation& call) {
            return call.warehouse.LoadTable(arguments->table).and_then([&](const Table& table) {
              return RunRollback(call, table, *arguments);
            });
          }};
}

}  // namespace bergy::cli
