#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"
#include "columns/cells.h"
#include "sql/query.h"
#include "sql/sql_types.h"
#include "sql/statements.h"
#include "sql/table_reference.h"

namespace bergy {
namespace {

using Rows = std::vector<std::vector<Datum>>;

Result<Table> ParseWholeTable(Session& session, TokenCursor& cursor) {
  const std::string name = TRY(ParseTableName(session, cursor));
  TRY(cursor.ExpectEnd());
  return TableForStatement(session, name);
}

// With what Spark also shows as properties.
Properties ShownProperties(const Table& table) {
  Properties properties = table.properties();
  const std::optional<SnapshotInfo> current = table.CurrentSnapshot();
  properties["current-snapshot-id"] = current ? std::to_string(current->id) : "none";
  properties["format-version"] = std::to_string(table.format_version());
  std::vector<std::string> identifiers;
  for (const int id : table.schema().identifier_field_ids) {
    if (FindField(table.schema().fields, id)) identifiers.push_back(QuotedPathOf(table.schema(), id));
  }
  if (!identifiers.empty()) properties["identifier-fields"] = "[" + Join(identifiers, ",") + "]";
  if (!table.sort_order().empty()) properties["sort-order"] = table.sort_order();
  return properties;
}

std::string ColumnDefinition(const Field& column) {
  std::string text = QuoteNameIfNeeded(column.name) + " " + SparkTypeName(column.type) +
                     (column.required ? " NOT NULL" : "");
  if (!column.write_default.empty()) {
    const bool is_bytes = column.type.id == TypeId::kBinary || column.type.id == TypeId::kFixed;
    text += std::format(" DEFAULT {}{}", is_bytes ? "X" : "",
                        Quote(ParseJson(column.write_default).value_or(Json()).text, '\''));
  }
  return column.doc.empty() ? text : text + " COMMENT " + Quote(column.doc, '\'');
}

Rows ColumnRows(std::span<const Field> columns) {
  Rows rows;
  for (const Field& column : columns)
    rows.push_back({column.name, SparkTypeName(column.type), column.doc.empty() ? Datum() : column.doc});
  return rows;
}

void AddLayoutRows(Rows& rows, const ScanSource& source, bool extended) {
  const TableMetadata& table = *source.spec.table;
  const auto heading = [&](const char* title) { rows.insert(rows.end(), {{"", "", ""}, {title, "", ""}}); };
  if (!table.spec().fields.empty()) heading("# Partitioning");
  for (size_t i = 0; i < table.spec().fields.size(); ++i) {
    rows.push_back(
        {std::format("Part {}", i), FormatPartitioning({&table.spec().fields[i], 1}, table.schema()), ""});
  }
  if (!extended) return;
  heading("# Detailed Table Information");
  rows.push_back({"Name", source.label, ""});
  rows.push_back({"Location", table.location, ""});
  rows.push_back({"Format version", std::to_string(table.format_version), ""});
  rows.push_back({"Sort order", FormatSortFields(table.sort_order().fields, table.schema()), ""});
  for (const auto& [key, value] : table.properties) rows.push_back({key, value, ""});
}

Outcome ShowNames(Session& session, TokenCursor& cursor, bool of_views) {
  std::vector<std::string> spaces = {session.current_namespace};
  if (cursor.Accept("IN") || cursor.Accept("FROM")) spaces[0] = DottedName(TRY(cursor.Dotted("a namespace")));
  if (spaces[0].empty()) spaces = TRY(session.warehouse.ListNamespaces());
  const size_t pattern = cursor.position();
  std::vector<Datum> rows;
  for (const std::string& space : spaces) {
    std::vector<std::string> names;
    for (const std::string& table :
         TRY(of_views ? session.warehouse.ListViews(space) : session.warehouse.ListTables(space)))
      names.push_back(TRY(ParseDottedName(table)).back());
    cursor.Rewind(pattern);
    TRY(KeepMatching(cursor, names));
    for (const std::string& name : names) rows.push_back(Datum::Nested({space, name, false}));
  }
  const std::vector<Field> fields = {{0, "namespace", {TypeId::kString}},
                                     {0, of_views ? "viewName" : "tableName", {TypeId::kString}},
                                     {0, "isTemporary", {TypeId::kBoolean}}};
  return SqlResult{TRY(ReaderOfRows(fields, rows))};
}

Outcome ShowCreateView(const std::string& name, const View& view) {
  std::vector<std::string> columns;
  for (const Field& column : view.schema.fields)
    columns.push_back(QuoteNameIfNeeded(column.name) +
                      (column.doc.empty() ? "" : " COMMENT " + Quote(column.doc, '\'')));
  return TextRows({"createtab_stmt"},
                  {{std::format("CREATE VIEW {} ({})\nAS {}", name, Join(columns, ", "), view.sql)}});
}

}  // namespace

Outcome TextRows(const std::vector<std::string>& names, const Rows& rows) {
  std::vector<Field> fields;
  for (const std::string& name : names) fields.push_back({0, name, {TypeId::kString}});
  std::vector<Datum> nested;
  for (const std::vector<Datum>& row : rows) nested.push_back(Datum::Nested(row));
  return SqlResult{TRY(ReaderOfRows(fields, nested))};
}

Status KeepMatching(TokenCursor& cursor, std::vector<std::string>& names) {
  if (cursor.AtEnd()) return {};
  cursor.Accept("LIKE");
  std::string text = Lower(TRY(cursor.String("a pattern such as 'sales*'")));
  std::ranges::replace(text, '%', '*');
  const std::vector<std::string> patterns = Split(text, '|');
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), Lower(name).c_str(), 0) == 0;
    });
  });
  return cursor.ExpectEnd();
}

Outcome ShowTables(Session& session, TokenCursor& cursor) { return ShowNames(session, cursor, false); }
Outcome ShowViews(Session& session, TokenCursor& cursor) { return ShowNames(session, cursor, true); }

Outcome ShowTableProperties(Session& session, TokenCursor& cursor) {
  const Table table = TRY(TableForStatement(session, TRY(ParseTableName(session, cursor))));
  const Properties properties = ShownProperties(table);
  Rows rows;
  if (cursor.AtEnd()) {
    for (const auto& [key, value] : properties) rows.push_back({key, value});
  } else {
    for (const std::string& key : TRY(ParsePropertyKeys(cursor)))
      rows.push_back({key, properties.contains(key) ? properties.at(key) : Datum()});
  }
  TRY(cursor.ExpectEnd());
  return TextRows({"key", "value"}, rows);
}

Outcome ShowCreateTable(Session& session, TokenCursor& cursor) {
  TokenCursor ahead = cursor;
  const std::string name = TRY(ParseTableName(session, ahead));
  if (const Result<View> view = session.warehouse.LoadView(name); view && ahead.AtEnd())
    return ShowCreateView(name, *view);
  const Table table = TRY(ParseWholeTable(session, cursor));
  std::vector<std::string> columns;
  for (const Field& column : table.schema().fields) columns.push_back(ColumnDefinition(column));
  std::vector<std::string> properties = {std::format("'format-version' = '{}'", table.format_version())};
  for (const auto& [key, value] : table.properties())
    properties.push_back(Quote(key, '\'') + " = " + Quote(value, '\''));
  std::string text =
      std::format("CREATE TABLE {} (\n  {})\nUSING iceberg\n", table.name(), Join(columns, ",\n  "));
  if (!table.partitioning().empty()) text += std::format("PARTITIONED BY ({})\n", table.partitioning());
  if (!table.sort_order().empty()) text += std::format("WRITE ORDERED BY ({})\n", table.sort_order());
  text += std::format("LOCATION {}\nTBLPROPERTIES (\n  {})", Quote(table.location(), '\''),
                      Join(properties, ",\n  "));
  return TextRows({"createtab_stmt"}, {{text}});
}

Outcome ShowColumns(Session& session, TokenCursor& cursor) {
  if (!cursor.Accept("FROM")) TRY(cursor.Expect("IN"));
  const Table table = TRY(ParseWholeTable(session, cursor));
  Rows rows;
  for (const Field& column : table.schema().fields) rows.push_back({column.name});
  return TextRows({"col_name"}, rows);
}

Outcome Describe(Session& session, TokenCursor& cursor) {
  const std::vector<std::string> header = {"col_name", "data_type", "comment"};
  if (!cursor.Peek(1).Is(".") && !cursor.Accept("TABLE")) cursor.Accept("QUERY");
  if (SeesQuery(cursor) || cursor.Peek().kind == Token::Kind::kString) {
    const std::string query = std::format(
        "SELECT * FROM {} LIMIT 0",
        SeesQuery(cursor) ? std::format("({})", SourceOf(cursor.TakeRest())) : SourceOf(cursor.TakeRest()));
    return TextRows(header, ColumnRows(TRY(TRY(RunQuery(session, Tokenize(query))).schema()).fields));
  }
  const bool extended = cursor.Peek(1).is_name() && (cursor.Accept("EXTENDED") || cursor.Accept("FORMATTED"));
  TokenCursor ahead = cursor;
  if (const Result<View> view = session.warehouse.LoadView(TRY(ParseTableName(session, ahead)));
      view && ahead.AtEnd()) {
    Rows rows = ColumnRows(view->schema.fields);
    if (extended)
      rows.insert(rows.end(), {{"", "", ""}, {"Dialect", view->dialect, ""}, {"View Text", view->sql, ""}});
    return TextRows(header, rows);
  }
  std::optional<Error> unknown;
  const std::optional<TableReference> table = TRY(ParseTableReference(session, cursor, unknown));
  if (!table) return unknown ? Failure(*unknown) : cursor.Unexpected("a table or a query");
  TRY(cursor.ExpectEnd());
  Rows rows = ColumnRows(table->source.spec.columns);
  if (!table->source.metadata_table) AddLayoutRows(rows, table->source, extended);
  return TextRows(header, rows);
}

}  // namespace bergy
