#include "base/text.h"
#include "sql/alter_columns.h"
#include "sql/alter_refs.h"
#include "sql/statements.h"
#include "sql/writing.h"

namespace bergy {
namespace {

// Sets the distribution mode as Spark does. bergy always gathers a partition's rows, but Spark reads it.
Status ParseWriteClause(TokenCursor& cursor, Transaction& transaction) {
  const bool distributed = cursor.Accept("DISTRIBUTED BY PARTITION");
  const bool locally = cursor.Accept("LOCALLY");
  std::string order;
  if (cursor.Accept("ORDERED BY")) {
    order = SourceOf(cursor.Sees("(") ? TRY(cursor.Parenthesized()) : cursor.TakeRest());
    if (order.empty()) return cursor.Unexpected("a column");
  } else if (!cursor.Accept("UNORDERED") && !distributed) {
    return cursor.Unexpected("ORDERED BY, UNORDERED or DISTRIBUTED BY PARTITION");
  }
  TRY(transaction.SetSortOrder(order));
  if (locally && !distributed) return {};
  const char* const undistributed = order.empty() ? "none" : "range";
  return transaction.SetProperties({{"write.distribution-mode", distributed ? "hash" : undistributed}});
}

// Up to WITH or the end.
Result<std::string_view> ParsePartitionTerm(TokenCursor& cursor) {
  const size_t start = cursor.position();
  while (!cursor.AtEnd() && !cursor.Sees("WITH")) cursor.Next();
  if (cursor.position() == start) return cursor.Unexpected("a partition field such as day(ts)");
  return SourceOf(cursor.Since(start));
}

Status ParseAlteration(Session& session, TokenCursor& cursor, Transaction& transaction) {
  if (cursor.Accept("SET TBLPROPERTIES")) return transaction.SetProperties(TRY(ParseProperties(cursor)));
  if (cursor.Accept("UNSET TBLPROPERTIES")) {
    cursor.Accept("IF EXISTS");
    return transaction.RemoveProperties(TRY(ParsePropertyKeys(cursor)));
  }
  if (cursor.Accept("WRITE")) return ParseWriteClause(cursor, transaction);
  if (cursor.Accept("ADD PARTITION FIELD"))
    return transaction.AddPartitionField(TRY(ParsePartitionTerm(cursor)));
  if (cursor.Accept("DROP PARTITION FIELD"))
    return transaction.DropPartitionField(TRY(ParsePartitionTerm(cursor)));
  if (cursor.Accept("REPLACE PARTITION FIELD")) {
    const std::string_view old_field = TRY(ParsePartitionTerm(cursor));
    TRY(cursor.Expect("WITH"));
    return transaction.ReplacePartitionField(old_field, TRY(ParsePartitionTerm(cursor)));
  }
  if (TRY(AlterRefs(session, cursor, transaction))) return {};
  const size_t start = cursor.position();
  const std::vector<SchemaChange> changes = TRY(ParseSchemaChanges(session, cursor, transaction.schema()));
  if (cursor.position() > start) return transaction.ChangeSchema(changes);
  if (cursor.Sees("SET LOCATION"))
    return Unsupported("ALTER TABLE … SET LOCATION is not supported; set write.data.path");
  return cursor.Unexpected(
      "a change of a COLUMN, PARTITION FIELD, IDENTIFIER FIELDS, BRANCH, TAG or TBLPROPERTIES; WRITE ORDERED "
      "BY; or RENAME TO");
}

Outcome RenameTable(Session& session, const Table& table, TokenCursor& cursor) {
  std::vector<std::string> target = TRY(cursor.Dotted("the new name"));
  TRY(cursor.ExpectEnd());
  if (target.size() == 1) target.insert_range(target.begin(), table.state().name.value_or(TableName()).space);
  TRY(session.warehouse.RenameTable(table.name(), DottedName(target)));
  return SqlResult{.committed = std::format("renamed {} to {}", table.name(), DottedName(target))};
}

}  // namespace

Outcome AlterTable(Session& session, TokenCursor& cursor) {
  const Table table = TRY(TableForStatement(session, TRY(ParseTableName(session, cursor))));
  if (cursor.Accept("RENAME TO"))
    return session.open ? Unsupported("RENAME TO cannot be part of a transaction")
                        : RenameTable(session, table, cursor);
  return Write(session, {.table = table}, WriteKind::kMetadata,
               [&](Transaction& transaction) -> Result<std::string> {
                 const Table before = TRY(transaction.table());
                 TokenCursor clause = cursor;
                 TRY(ParseAlteration(session, clause, transaction));
                 TRY(clause.ExpectEnd());
                 return TRY(transaction.table()).state().loaded.metadata == before.state().loaded.metadata
                            ? ""
                            : "altered table " + table.name();
               });
}

Outcome DropTable(Session& session, TokenCursor& cursor) {
  const bool may_be_absent = cursor.Accept("IF EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  const bool purge = cursor.Accept("PURGE");
  TRY(cursor.ExpectEnd());
  std::string outcome = " and deleted its files";
  if (!purge) {
    // A table whose metadata cannot be read may still be dropped.
    const Result<Table> table = session.warehouse.LoadTable(name);
    outcome = !table ? ""
                     : std::format("; to bring it back: CALL system.register_table({}, {})",
                                   Quote(name, '\''), Quote(table->metadata_location(), '\''));
  }
  const Status dropped = session.warehouse.DropTable(name, purge);
  if (may_be_absent && FailedWith(dropped, ErrorKind::kNotFound)) return SqlResult{};
  TRY(dropped);
  return SqlResult{.committed = std::format("dropped table {}{}", name, outcome)};
}

}  // namespace bergy
