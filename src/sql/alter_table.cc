#include "base/text.h"
#include "sql/alter_columns.h"
#include "sql/statements.h"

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
  const size_t start = cursor.position();
  const std::vector<SchemaChange> changes = TRY(ParseSchemaChanges(session, cursor, transaction.schema()));
  if (cursor.position() > start) return transaction.ChangeSchema(changes);
  if (cursor.Peek(1).IsAnyOf({"BRANCH", "TAG", "OR", "LOCATION"}))
    return Unsupported("ALTER TABLE … {} {} is not supported yet", Upper(cursor.Peek().text),
                       Upper(cursor.Peek(1).text));
  return cursor.Unexpected(
      "ADD, DROP, RENAME or ALTER COLUMN; ADD, DROP or REPLACE PARTITION FIELD; SET or DROP IDENTIFIER "
      "FIELDS; SET or UNSET TBLPROPERTIES; WRITE ORDERED BY; or RENAME TO");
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
  const Table table = TRY(session.warehouse.LoadTable(TRY(ParseTableName(session, cursor))));
  if (cursor.Accept("RENAME TO")) return RenameTable(session, table, cursor);
  Transaction transaction = TRY(table.NewTransaction());
  TRY(ParseAlteration(session, cursor, transaction));
  TRY(cursor.ExpectEnd());
  const bool changed = TRY(transaction.Commit()).metadata_location() != table.metadata_location();
  return SqlResult{.committed = changed ? "altered table " + table.name() : ""};
}

Outcome DropTable(Session& session, TokenCursor& cursor) {
  const bool may_be_absent = cursor.Accept("IF EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  const bool purge = cursor.Accept("PURGE");
  TRY(cursor.ExpectEnd());
  const Status dropped = session.warehouse.DropTable(name, purge);
  if (may_be_absent && FailedWith(dropped, ErrorKind::kNotFound)) return SqlResult{};
  TRY(dropped);
  return SqlResult{.committed =
                       std::format("dropped table {}{}", name, purge ? " and deleted its files" : "")};
}

}  // namespace bergy
