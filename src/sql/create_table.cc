#include "base/text.h"
#include "sql/column_definition.h"
#include "sql/query.h"
#include "sql/statements.h"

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

// `replaced` is null for a new table.
Outcome DefineAndFill(Session& session, const std::string& name, TableDefinition table,
                      std::span<const Token> query, const Table* replaced) {
  const QueryRows result = query.empty() ? QueryRows() : TRY(RunQueryToStore(session, query));
  if (result.rows && table.schema.fields.empty()) {
    table.schema = TRY(result.schema());
    const auto version = table.properties.find("format-version");
    const bool has_variants = version != table.properties.end()
                                  ? version->second == "3"
                                  : replaced != nullptr && replaced->format_version() > 2;
    if (!has_variants) VariantsAsStrings(table.schema.fields);
  }
  Transaction transaction = TRY(replaced != nullptr ? session.warehouse.StageReplacement(name, table)
                                                    : session.warehouse.StageTable(name, table));
  const int64_t rows =
      result.rows ? TRY(AppendQueryRows(session, transaction, result.rows, FieldNames(table.schema.fields)))
                  : 0;
  const std::string done =
      (replaced != nullptr ? "replaced table " : "created table ") + TRY(transaction.Commit()).name();
  return SqlResult{.committed = result.rows ? std::format("{} with {}", done, Counted(rows, "row")) : done};
}

Outcome Replace(Session& session, TokenCursor& cursor, bool may_be_absent) {
  const std::string name = TRY(ParseTableName(session, cursor));
  TableDefinition table = TRY(ParseDefinition(session, cursor));
  const Result<Table> old = TableForStatement(session, name);
  if (!may_be_absent || !FailedWith(old, ErrorKind::kNotFound)) TRY(old);
  return DefineAndFill(session, name, std::move(table), cursor.TakeRest(), old ? &*old : nullptr);
}

}  // namespace

Outcome CreateTable(Session& session, TokenCursor& cursor) {
  const bool may_exist = cursor.Accept("IF NOT EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  TableDefinition table = TRY(ParseDefinition(session, cursor));
  if (may_exist && session.warehouse.LoadTable(name)) return SqlResult{};
  Outcome outcome = DefineAndFill(session, name, std::move(table), cursor.TakeRest(), nullptr);
  return may_exist && FailedWith(outcome, ErrorKind::kAlreadyExists) ? SqlResult{} : std::move(outcome);
}

Outcome ReplaceTable(Session& session, TokenCursor& cursor) { return Replace(session, cursor, false); }
Outcome CreateOrReplaceTable(Session& session, TokenCursor& cursor) { return Replace(session, cursor, true); }

}  // namespace bergy
