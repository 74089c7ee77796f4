#include "base/text.h"
#include "sql/column_definition.h"
#include "sql/query.h"
#include "sql/statements.h"
#include "sql/writing.h"
#include "table/row_operations.h"

namespace bergy {
namespace {

Result<std::vector<Field>> ParseColumns(Session& session, TokenCursor& cursor) {
  std::vector<Field> columns;
  TokenCursor inner(TRY(cursor.Parenthesized()));
  for (bool more = true; more; more = inner.Accept(",")) {
    if (inner.Sees("PRIMARY KEY") || inner.Sees("FOREIGN KEY") || inner.Sees("UNIQUE (") ||
        inner.Sees("CHECK (")) {
      return Unsupported("Iceberg has no constraints such as {}", Excerpt(SourceOf(inner.TakeRest())));
    }
    Field& column = columns.emplace_back(0, TRY(inner.Name("a column's name")));
    TRY(At("column " + column.name, ParseColumnDefinition(session, inner, column)));
    if (!inner.AtEnd() && !inner.Sees(","))
      return At("column " + column.name,
                Result<std::vector<Field>>(inner.Unexpected("NOT NULL, DEFAULT, COMMENT or a comma")));
  }
  return columns;
}

// A list in parentheses, or one that runs to the next clause.
Result<std::string> ParseTermList(TokenCursor& cursor) {
  if (cursor.Sees("(")) return std::string(SourceOf(TRY(cursor.Parenthesized())));
  const size_t start = cursor.position();
  for (bool more = true; more; more = cursor.Accept(",")) {
    TRY(cursor.Dotted("a column"));
    if (cursor.Sees("(")) TRY(cursor.Parenthesized());
    while (cursor.Peek().IsAnyOf({"ASC", "DESC", "NULLS", "FIRST", "LAST"})) cursor.Next();
  }
  return std::string(SourceOf(cursor.Since(start)));
}

Status ParseTableClause(TokenCursor& cursor, TableDefinition& table) {
  if (cursor.Accept("USING")) {
    const std::string provider = TRY(cursor.Name("iceberg"));
    if (!EqualsIgnoreCase(provider, "iceberg"))
      return Unsupported("USING {} is not supported: every table is USING iceberg", provider);
  } else if (cursor.Accept("PARTITIONED BY") || cursor.Accept("PARTITION BY")) {
    table.partition_by = TRY(ParseTermList(cursor));
  } else if (cursor.Accept("WRITE ORDERED BY") || cursor.Accept("ORDERED BY") || cursor.Accept("SORTED BY") ||
             cursor.Accept("ORDER BY") || cursor.Accept("SORT BY")) {
    table.sort_by = TRY(ParseTermList(cursor));
  } else if (cursor.Accept("COMMENT")) {
    table.properties["comment"] = TRY(cursor.String("a comment in single quotes"));
  } else if (cursor.Accept("LOCATION")) {
    table.location = TRY(cursor.String("a location in single quotes"));
  } else if (cursor.Accept("TBLPROPERTIES")) {
    table.properties.merge(TRY(ParseProperties(cursor)));
  } else {
    return cursor.Unexpected(
        "USING, PARTITIONED BY, WRITE ORDERED BY, COMMENT, LOCATION, TBLPROPERTIES or AS");
  }
  return {};
}

Result<TableDefinition> ParseDefinition(Session& session, TokenCursor& cursor) {
  TableDefinition table;
  if (cursor.Sees("(")) table.schema.fields = TRY(ParseColumns(session, cursor));
  while (!cursor.AtEnd() && !cursor.Sees("AS")) TRY(ParseTableClause(cursor, table));
  if (cursor.Accept("AS") && !SeesQuery(cursor)) return cursor.Unexpected("a query");
  return table;
}

// A query's JSON is a variant where the format has those, and else text.
void VariantsAsStrings(std::vector<Field>& fields) {
  for (Field& field : fields) {
    if (field.type.id == TypeId::kVariant) field.type = {TypeId::kString};
    VariantsAsStrings(field.type.fields);
  }
}

// Starts the query, if there is one, and takes the table's columns from it unless they are given.
Result<ReaderPtr> StartFilling(Session& session, TableDefinition& table, std::span<const Token> query,
                               int format_version) {
  if (query.empty()) return nullptr;
  const QueryRows result = TRY(RunQueryToStore(session, query));
  if (!table.schema.fields.empty()) return result.rows;
  table.schema = TRY(result.schema());
  const auto version = table.properties.find("format-version");
  if (version != table.properties.end()) format_version = ParseNumber<int>(version->second).value_or(0);
  if (format_version < FirstFormatVersion(TypeId::kVariant)) VariantsAsStrings(table.schema.fields);
  return result.rows;
}

Result<std::string> Fill(Session& session, Transaction& transaction, const ReaderPtr& rows,
                         const std::string& verb) {
  const std::string done = std::format("{} table {}", verb, transaction.state().table.display_name);
  if (!rows) return done;
  BatchStream plain = TRY(QueryRowsFor(session, transaction, rows, FieldNames(transaction.schema().fields)));
  return std::format("{} with {}", done,
                     Counted(TRY(AppendPlain(transaction, std::move(plain))).rows.added, "row"));
}

Outcome Create(Session& session, const std::string& name, TableDefinition table,
               std::span<const Token> query) {
  const ReaderPtr rows = TRY(StartFilling(session, table, query, 2));
  if (session.open && TableForStatement(session, name)) return AlreadyExists("table {} already exists", name);
  return WriteNew(session, TRY(session.warehouse.StageTable(name, table)),
                  [&](Transaction& transaction) { return Fill(session, transaction, rows, "created"); });
}

Outcome Replace(Session& session, TokenCursor& cursor, bool may_be_absent) {
  const std::string name = TRY(ParseTableName(session, cursor));
  const TableDefinition given = TRY(ParseDefinition(session, cursor));
  const std::span<const Token> query = cursor.TakeRest();
  const Result<Table> old = TableForStatement(session, name);
  if (may_be_absent && FailedWith(old, ErrorKind::kNotFound)) return Create(session, name, given, query);
  if (!(session.wap_id + session.wap_branch).empty())
    return Invalid("the session stages its writes, and a table's replacement cannot be staged");
  return Write(session, {.table = TRY(old)}, WriteKind::kMetadata,
               [&](Transaction& transaction) -> Result<std::string> {
                 TableDefinition table = given;
                 const ReaderPtr rows = TRY(StartFilling(session, table, query, old->format_version()));
                 NoteSelfReads(session, transaction);
                 TRY(ReplaceDefinition(transaction.state(), table));
                 TRY(transaction.UseBranch(kMainBranch));
                 return Fill(session, transaction, rows, "replaced");
               });
}

}  // namespace

Outcome CreateTable(Session& session, TokenCursor& cursor) {
  const bool may_exist = cursor.Accept("IF NOT EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  TableDefinition table = TRY(ParseDefinition(session, cursor));
  if (may_exist && TableForStatement(session, name)) return SqlResult{};
  Outcome outcome = Create(session, name, std::move(table), cursor.TakeRest());
  return may_exist && FailedWith(outcome, ErrorKind::kAlreadyExists) ? SqlResult{} : std::move(outcome);
}

Outcome ReplaceTable(Session& session, TokenCursor& cursor) { return Replace(session, cursor, false); }
Outcome CreateOrReplaceTable(Session& session, TokenCursor& cursor) { return Replace(session, cursor, true); }

}  // namespace bergy
