#include "base/text.h"
#include "columns/arrow_types.h"
#include "schema/schema_json.h"
#include "sql/query.h"
#include "sql/sql_types.h"
#include "sql/statements.h"

namespace bergy {
namespace {

Result<std::string> ParseDefault(Session& session, TokenCursor& cursor, const Field& column) {
  const std::span<const Token> expression = TRY(ParseSimpleExpression(cursor));
  for (TokenCursor scan(expression); !scan.AtEnd(); scan.Next()) {
    // Iceberg stores a value, not an expression, so every row would get the same.
    if (scan.Sees("uuid (") || scan.Peek().IsAnyOf({"now", "current_timestamp", "current_date",
                                                    "current_time", "today", "random", "gen_random_uuid"})) {
      return Invalid("a default must be a constant, and {} is not", scan.Peek().text);
    }
  }
  if (IsNested(column.type.id) && !expression[0].Is("NULL"))
    return Unsupported("a nested default is not supported yet");
  const Value value = TRY(EvaluateAs(session, expression, column));
  return IsNull(value) ? "" : ToString(ValueToJson(value, column.type));
}

Status ParseColumnDefinition(Session& session, TokenCursor& cursor, Field& column) {
  column.type = TRY(ParseSqlType(cursor));
  TRY(ParseFieldOptions(cursor, column));
  if (cursor.Accept("DEFAULT")) column.write_default = TRY(ParseDefault(session, cursor, column));
  TRY(ParseFieldOptions(cursor, column));
  return cursor.AtEnd() || cursor.Sees(",") ? Status()
                                            : cursor.Unexpected("NOT NULL, DEFAULT, COMMENT or a comma");
}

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

Outcome CreateAndFill(Session& session, const std::string& name, TableDefinition table,
                      std::span<const Token> query) {
  QueryRows result;
  if (!query.empty()) {
    result = TRY(RunQuery(session, query));
    if (table.schema.fields.empty()) table.schema = TRY(result.schema());
  }
  TRY(CheckSupported(table.schema.fields));
  Transaction transaction = TRY(session.warehouse.StageTable(name, table));
  const int64_t rows =
      result.rows ? TRY(AppendQueryRows(session, transaction, result.rows, FieldNames(table.schema.fields)))
                  : 0;
  const std::string created = "created table " + TRY(transaction.Commit()).name();
  return SqlResult{.committed =
                       result.rows ? std::format("{} with {}", created, Counted(rows, "row")) : created};
}

}  // namespace

Outcome CreateTable(Session& session, TokenCursor& cursor) {
  const bool may_exist = cursor.Accept("IF NOT EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  TableDefinition table;
  if (cursor.Sees("(")) table.schema.fields = TRY(ParseColumns(session, cursor));
  while (!cursor.AtEnd() && !cursor.Sees("AS")) TRY(ParseTableClause(cursor, table));
  if (cursor.Accept("AS") && !SeesQuery(cursor)) return cursor.Unexpected("a query");
  if (may_exist && session.warehouse.LoadTable(name)) return SqlResult{};
  Outcome outcome = CreateAndFill(session, name, std::move(table), cursor.TakeRest());
  return may_exist && FailedWith(outcome, ErrorKind::kAlreadyExists) ? SqlResult{} : std::move(outcome);
}

}  // namespace bergy
