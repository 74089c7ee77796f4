#include <arrow/record_batch.h>
#include "base/text.h"
#include "schema/schema_json.h"
#include "sql/query.h"
#include "sql/statements.h"

namespace bergy {
namespace {

Result<std::vector<std::string>> ParseColumnList(TokenCursor& cursor) {
  std::vector<std::string> names;
  TRY(cursor.Expect("("));
  for (bool more = true; more; more = cursor.Accept(",")) names.push_back(TRY(cursor.Name("a column")));
  TRY(cursor.Expect(")"));
  return names;
}

Result<std::string> CellFor(const Field& column, std::span<const Token> cell, bool as_text) {
  const Token& first = cell[0];
  const std::string text(SourceOf(cell));
  if (cell.size() == 1 && first.Is("DEFAULT")) {
    const auto [value, members, is_nested] = TRY(DefaultOf(column, &Field::write_default));
    if (is_nested)
      return Unsupported("DEFAULT cannot stand for the nested column {}; leave it out of the column list",
                         column.name);
    const bool is_bytes = IsBytes(column.type.id) && column.type.id != TypeId::kUuid;
    return IsNull(value) ? "NULL" : (is_bytes ? "X" : "") + Quote(FormatValue(value, column.type), '\'');
  }
  // Text is JSON to a variant, and any other value can be made that.
  if (as_text && column.type.id == TypeId::kVariant && first.kind != Token::Kind::kString)
    return std::format("CAST(CAST(({}) AS JSON) AS VARCHAR)", text);
  const bool stays = column.type.id >= TypeId::kUnknown || column.type.id == TypeId::kBinary ||
                     column.type.id == TypeId::kFixed;
  if (!as_text || stays || (cell.size() == 1 && (first.kind == Token::Kind::kString || first.Is("NULL"))))
    return text;
  return IsNumber(column.type.id) && ScanNumber(text) ? Quote(text, '\'')
                                                      : std::format("CAST(({}) AS VARCHAR)", text);
}

// DuckDB would give all the rows of a VALUES list one type, and so round 9007199254740993 for the sake of
// a 1e0 below it. As text, each cell keeps its digits until it meets its own column. Anything but a plain
// list of the right width is left as it is.
Result<std::string> WithCellsKeptApart(std::span<const Token> query, const Schema& schema,
                                       const std::vector<std::string>& names) {
  const std::string unchanged(SourceOf(query));
  if (!query[0].Is("VALUES")) return unchanged;
  const std::vector<std::span<const Token>> rows = SplitAtCommas(query.subspan(1));
  std::vector<std::string> rewritten;
  for (const std::span<const Token> row : rows) {
    TokenCursor cursor(row);
    const std::vector<std::span<const Token>> cells =
        SplitAtCommas(cursor.Parenthesized().value_or(std::span<const Token>()));
    if (!cursor.AtEnd() || cells.size() != names.size()) return unchanged;
    std::vector<std::string> texts;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::optional<size_t> column = FindByName(schema.fields, names[i]);
      if (!column || cells[i].empty()) return unchanged;
      texts.push_back(TRY(CellFor(schema.fields[*column], cells[i], rows.size() > 1)));
    }
    rewritten.push_back("(" + Join(texts, ", ") + ")");
  }
  return "VALUES " + Join(rewritten, ", ");
}

}  // namespace

Result<int64_t> AppendQueryRows(Session& session, Transaction& transaction, const ReaderPtr& rows,
                                const std::vector<std::string>& names) {
  const int given = rows->schema()->num_fields();
  if (given != std::ssize(names)) {
    return Invalid("{}: {} given for {} ({})", transaction.state().table.display_name,
                   Counted(given, "value"), Counted(std::ssize(names), "column"), Join(names, ", "));
  }
  const ReaderPtr renamed = MakeReader(TRY(FromArrow(rows->schema()->WithNames(names))),
                                       [rows] { return FromArrow(rows->Next()); });
  return transaction.Append(*renamed, {.timezone = TRY(ZoneOf(session)).name(), .allow_rounding = true});
}

Outcome Insert(Session& session, TokenCursor& cursor) {
  TRY(cursor.Expect("INTO"));
  if (cursor.Peek(1).is_name()) cursor.Accept("TABLE");
  const Table table = TRY(TableForStatement(session, TRY(ParseTableName(session, cursor))));
  if (cursor.Sees("PARTITION (") || cursor.Sees("REPLACE WHERE"))
    return Unsupported("INSERT … {} is not supported yet", Upper(cursor.Peek().text));
  std::vector<std::string> names = cursor.Sees("(") && !SeesQuery(cursor) ? TRY(ParseColumnList(cursor))
                                                                          : FieldNames(table.schema().fields);
  const bool by_name = cursor.Accept("BY NAME");
  if (!SeesQuery(cursor)) return cursor.Unexpected("VALUES or a query");

  const std::string query = TRY(WithCellsKeptApart(cursor.TakeRest(), table.schema(), names));
  const ReaderPtr rows = TRY(RunQueryToStore(session, Tokenize(query))).rows;
  if (by_name) names = rows->schema()->field_names();
  Transaction transaction = TRY(table.NewTransaction());
  const int64_t count = TRY(AppendQueryRows(session, transaction, rows, names));
  TRY(transaction.Commit());
  return SqlResult{
      .committed = count == 0 ? "" : std::format("inserted {} into {}", Counted(count, "row"), table.name())};
}

}  // namespace bergy
