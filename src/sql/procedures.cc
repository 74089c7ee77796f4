#include <algorithm>

#include "base/text.h"
#include "columns/cells.h"
#include "sql/query.h"
#include "sql/statements.h"

namespace bergy {
namespace {

// Expressions by the name of their parameter.
using Arguments = std::map<std::string, std::span<const Token>>;

struct Procedure {
  std::string name;
  std::vector<std::string> parameters;  // After the table.
  Outcome (*run)(Session& session, const Table& table, const Arguments& arguments);
};

Result<std::span<const Token>> Required(const Arguments& arguments, const std::string& name) {
  const auto found = arguments.find(name);
  if (found == arguments.end()) return Invalid("the argument {} is missing", name);
  return found->second;
}

Outcome MoveCurrentSnapshot(const Table& table, Status (Transaction::*move)(const VersionName&),
                            const std::string& version) {
  Transaction transaction = TRY(table.NewTransaction());
  TRY((transaction.*move)(version));
  const auto id_of = [](const Table& state) {
    return state.CurrentSnapshot().transform([](const SnapshotInfo& info) { return info.id; });
  };
  const std::optional<int64_t> before = id_of(table);
  const std::optional<int64_t> after = id_of(TRY(transaction.Commit()));
  const std::vector<Field> fields = {{0, "previous_snapshot_id", {TypeId::kLong}},
                                     {0, "current_snapshot_id", {TypeId::kLong}}};
  return SqlResult{
      TRY(ReaderOfRows(fields, std::vector{Datum::Nested({before, after})})),
      before == after ? "" : std::format("made snapshot {} of {} current", after.value_or(0), table.name())};
}

Outcome RollbackToSnapshot(Session& session, const Table& table, const Arguments& arguments) {
  return MoveCurrentSnapshot(table, &Transaction::RollbackTo,
                             TRY(EvaluateText(session, TRY(Required(arguments, "snapshot_id")))));
}

// As in Java: the last ancestor from before that time, whatever was current then.
Outcome RollbackToTimestamp(Session& session, const Table& table, const Arguments& arguments) {
  const std::span<const Token> time = TRY(Required(arguments, "timestamp"));
  const int64_t millis = TRY(EvaluateMillis(session, time));
  const TableMetadata& metadata = *table.state().loaded.metadata;
  for (const Snapshot* ancestor : Ancestors(metadata, metadata.Head())) {
    if (ancestor->timestamp_ms < millis)
      return MoveCurrentSnapshot(table, &Transaction::RollbackTo, std::to_string(ancestor->id));
  }
  return NotFound("{} has no snapshot older than {}", table.name(), SourceOf(time));
}

Outcome SetCurrent(Session& session, const Table& table, const Arguments& arguments) {
  if (arguments.contains("snapshot_id") == arguments.contains("ref"))
    return Invalid("give either snapshot_id or ref");
  const std::span<const Token> version = arguments.at(arguments.contains("ref") ? "ref" : "snapshot_id");
  return MoveCurrentSnapshot(table, &Transaction::SetCurrentSnapshot, TRY(EvaluateText(session, version)));
}

const std::vector<Procedure>& Procedures() {
  static const std::vector<Procedure> kProcedures = {
      {"rollback_to_snapshot", {"snapshot_id"}, RollbackToSnapshot},
      {"rollback_to_timestamp", {"timestamp"}, RollbackToTimestamp},
      {"set_current_snapshot", {"snapshot_id", "ref"}, SetCurrent}};
  return kProcedures;
}

Result<Arguments> ParseArguments(TokenCursor& cursor, std::vector<std::string> parameters) {
  parameters.insert(parameters.begin(), "table");
  Arguments arguments;
  for (const std::span<const Token> argument : SplitAtCommas(TRY(cursor.Parenthesized()))) {
    const bool is_named = argument.size() > 2 && argument[1].Is("=>");
    if (!is_named && arguments.size() >= parameters.size())
      return Invalid("too many arguments; it takes {}", Join(parameters, ", "));
    const std::string name = is_named ? Lower(argument[0].value()) : parameters[arguments.size()];
    if (!std::ranges::contains(parameters, name))
      return Invalid("no argument {}{}", name, Suggestion(name, parameters));
    if (!arguments.emplace(name, argument.subspan(is_named ? 2 : 0)).second)
      return Invalid("the argument {} is given twice", name);
  }
  TRY(cursor.ExpectEnd());
  return arguments;
}

Outcome RunProcedure(Session& session, TokenCursor& cursor, const Procedure& procedure) {
  const Arguments arguments = TRY(ParseArguments(cursor, procedure.parameters));
  const std::vector<std::string> name =
      TRY(ParseDottedName(TRY(EvaluateText(session, TRY(Required(arguments, "table"))))));
  return procedure.run(session, TRY(TableForStatement(session, FullTableName(session, name))), arguments);
}

}  // namespace

Outcome CallProcedure(Session& session, TokenCursor& cursor) {
  const std::string name =
      Lower(TRY(cursor.Dotted("a procedure such as system.rollback_to_snapshot")).back());
  std::vector<std::string> known;
  for (const Procedure& procedure : Procedures()) {
    if (procedure.name == name) return At(name, RunProcedure(session, cursor, procedure));
    known.push_back(procedure.name);
  }
  return Unsupported("the procedure {} is not supported; there are {}", name, Join(known, ", "));
}

}  // namespace bergy
