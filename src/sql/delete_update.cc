// DELETE, TRUNCATE and UPDATE.
#include "sql/row_query.h"

namespace bergy {
namespace {

// Empty if there is no WHERE.
Result<std::span<const Token>> ParseWhere(TokenCursor& cursor) {
  if (cursor.AtEnd()) return cursor.TakeRest();
  TRY(cursor.Expect("WHERE"));
  if (cursor.AtEnd()) return cursor.Unexpected("a condition");
  const std::span<const Token> condition = cursor.TakeUntil({")"});
  TRY(cursor.ExpectEnd());
  return condition;
}

Outcome DeleteRows(Session& session, const QueryTarget& target, std::span<const Token> condition) {
  return Write(
      session, target.named, WriteKind::kRowChange, [&](Transaction& transaction) -> Result<std::string> {
        const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "delete"));
        TRY(condition.empty() ? change->RemoveAll() : DeleteWhere(session, target, condition, *change));
        NoteSelfReads(session, transaction);
        const int64_t count = TRY(change->Finish(StreamOf({}))).rows.removed;
        return count == 0
                   ? ""
                   : std::format("deleted {} from {}", Counted(count, "row"), target.named.table.name());
      });
}

}  // namespace

Outcome Delete(Session& session, TokenCursor& cursor) {
  TRY(cursor.Expect("FROM"));
  const QueryTarget target = TRY(ParseQueryTarget(session, cursor));
  return DeleteRows(session, target, TRY(ParseWhere(cursor)));
}

Outcome Truncate(Session& session, TokenCursor& cursor) {
  if (cursor.Peek(1).is_name()) cursor.Accept("TABLE");
  const QueryTarget target{TRY(ParseWriteTarget(session, cursor))};
  TRY(cursor.ExpectEnd());
  return DeleteRows(session, target, {});
}

Outcome UpdateRows(Session& session, TokenCursor& cursor) {
  const QueryTarget target = TRY(ParseQueryTarget(session, cursor));
  TRY(cursor.Expect("SET"));
  const std::span<const Token> assignments = cursor.TakeUntil({"WHERE"});
  for (TokenCursor inner(assignments); !inner.AtEnd();
       inner.Accept("DISTINCT FROM") || inner.Accept("DISTINCT")) {
    inner.TakeUntil({"FROM", "DISTINCT"});
    if (inner.Sees("FROM")) return Unsupported("UPDATE … FROM is not supported; MERGE does the same");
  }
  const std::span<const Token> condition = TRY(ParseWhere(cursor));
  const TimeZone zone = TRY(ZoneOf(session));
  return Write(
      session, target.named, WriteKind::kRowChange, [&](Transaction& transaction) -> Result<std::string> {
        const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "update"));
        RowQuery query{.actions = {{RowAction::Kind::kUpdate,
                                    TRY(ParseAssignments(assignments, target, transaction.schema(), zone))}},
                       .from = target.from() +
                               (condition.empty() ? "" : std::format(" WHERE ({})", SourceOf(condition)))};
        if (CanTestLater(session, condition))
          query.test = std::format("SELECT 1 FROM {} LIMIT 1", query.from);
        std::map<RowAction::Kind, int64_t> counts;
        BatchStream rows = TRY(RunRowQuery(session, target, query, *change, counts));
        NoteSelfReads(session, transaction);
        const int64_t count = TRY(change->Finish(std::move(rows))).rows.added;
        return count == 0 ? ""
                          : std::format("updated {} of {}", Counted(count, "row"), target.named.table.name());
      });
}

}  // namespace bergy
