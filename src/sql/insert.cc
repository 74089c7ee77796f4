#include <arrow/record_batch.h>
#include "base/text.h"
#include "schema/schema_json.h"
#include "sql/evaluate.h"
#include "sql/query.h"
#include "sql/row_query.h"
#include "sql/statements.h"
#include "table/row_operations.h"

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

struct InsertStatement {
  WriteTarget target;
  bool overwrites = false;
  std::vector<std::span<const Token>> partition;  // `a = 1`, or just `a`.
  std::vector<std::string> columns;
  bool by_name = false;
  std::span<const Token> replace_where;
  std::span<const Token> query;
};

// It ends where the query starts.
std::span<const Token> ParseReplaceCondition(TokenCursor& cursor) {
  const size_t start = cursor.position();
  while (true) {
    const std::span<const Token> before =
        cursor.TakeUntil({"SELECT", "VALUES", "WITH", "FROM", "TABLE", "( SELECT"});
    const bool expects_operand =
        before.empty() ||
        before.back().IsAnyOf({"DISTINCT", "IN", "EXISTS", "NOT", "AND", "OR", "ANY", "ALL", "BETWEEN"}) ||
        (before.back().kind == Token::Kind::kSymbol && !before.back().IsAnyOf({")", "]"}));
    if (cursor.AtEnd() || !expects_operand || (before.empty() && cursor.position() > start))
      return cursor.Since(start);
    if (!cursor.Parenthesized()) cursor.Next();
  }
}

Result<InsertStatement> ParseInsert(Session& session, TokenCursor& cursor) {
  const bool overwrites = cursor.Accept("OVERWRITE");
  if (!overwrites) TRY(cursor.Expect("INTO"));
  if (cursor.Peek(1).is_name()) cursor.Accept("TABLE");
  InsertStatement insert{TRY(ParseWriteTarget(session, cursor)), overwrites};
  if (cursor.Accept("PARTITION")) insert.partition = SplitAtCommas(TRY(cursor.Parenthesized()));
  if (cursor.Sees("(") && !SeesQuery(cursor)) insert.columns = TRY(ParseColumnList(cursor));
  insert.by_name = cursor.Accept("BY NAME");
  if (!overwrites && cursor.Accept("REPLACE WHERE")) {
    insert.replace_where = ParseReplaceCondition(cursor);
    if (insert.replace_where.empty()) return cursor.Unexpected("a condition");
  }
  if (!SeesQuery(cursor)) return cursor.Unexpected("VALUES or a query");
  insert.query = cursor.TakeRest();
  return insert;
}

// The columns to which a PARTITION clause gives a value.
struct FixedColumns {
  std::vector<std::string> names;
  std::string values;  // Each after a comma.
  Filter filter;
};

Result<FixedColumns> FixedColumnsOf(Session& session, const InsertStatement& insert,
                                    const TableMetadata& table) {
  FixedColumns fixed;
  for (const std::span<const Token> part : insert.partition) {
    TokenCursor cursor(part);
    const std::string name = TRY(cursor.Name("a column"));
    const std::optional<size_t> position = FindByName(table.schema().fields, name);
    const auto is_identity = [&](const PartitionField& field) {
      return field.source_id == table.schema().fields[*position].id &&
             field.transform.kind == Transform::Kind::kIdentity;
    };
    if (!position || std::ranges::none_of(table.spec().fields, is_identity))
      return Invalid(
          "PARTITION takes only columns that the table is partitioned by as they are, and {} is none; use "
          "INSERT INTO … REPLACE WHERE",
          name);
    if (cursor.AtEnd()) continue;
    TRY(cursor.Expect("="));
    const Field& column = table.schema().fields[*position];
    const std::span<const Token> expression = cursor.TakeRest();
    const Value value = TRY(EvaluateDatum(session, expression, column)).value;
    fixed.names.push_back(column.name);
    fixed.values += std::format(", ({})", SourceOf(expression));
    fixed.filter = Connect<Filter>(
        Op::kAnd, {fixed.filter, IsNull(value) ? Filter{Op::kIsNull, column.id, column.type}
                                               : Filter{Op::kIn, column.id, column.type, {value}}});
  }
  return fixed;
}

Result<BatchStream> RowsToInsert(Session& session, const InsertStatement& insert, const FixedColumns& fixed,
                                 Transaction& transaction) {
  const Schema schema = transaction.schema();
  std::vector<std::string> names = insert.columns.empty() ? FieldNames(schema.fields) : insert.columns;
  if (insert.columns.empty())
    std::erase_if(names, [&](const std::string& name) { return std::ranges::contains(fixed.names, name); });
  std::string query = TRY(WithCellsKeptApart(insert.query, schema, names));
  if (!fixed.names.empty()) query = std::format("SELECT *{} FROM ({})", fixed.values, query);
  const ReaderPtr rows = TRY(RunQueryToStore(session, Tokenize(query))).rows;
  NoteSelfReads(session, transaction);
  if (insert.by_name) {
    names = rows->schema()->field_names();
    names.resize(names.size() - fixed.names.size());
    for (const std::string& name : names) {
      const auto is_same = [&](const std::string& listed) { return FoldCase(listed) == FoldCase(name); };
      if (!insert.columns.empty() && std::ranges::none_of(insert.columns, is_same))
        return Invalid("BY NAME: the query has a column {}, which is not in the list of columns", name);
    }
  }
  names.append_range(fixed.names);
  return QueryRowsFor(session, transaction, rows, names);
}

Result<Changed> RunInsert(Session& session, const InsertStatement& insert, Transaction& transaction) {
  const FixedColumns fixed = TRY(FixedColumnsOf(session, insert, transaction.state().pending->staged()));
  if (!insert.replace_where.empty()) {
    const std::unique_ptr<RowChange> change = TRY(RowChange::Start(transaction, "delete"));
    TRY(DeleteWhere(session, {insert.target}, insert.replace_where, *change));
    return change->Finish(TRY(RowsToInsert(session, insert, fixed, transaction)));
  }
  BatchStream rows = TRY(RowsToInsert(session, insert, fixed, transaction));
  if (!insert.overwrites) return AppendPlain(transaction, std::move(rows));
  return session.overwrites_dynamically ? OverwritePartitionsPlain(transaction, std::move(rows))
                                        : OverwritePlain(transaction, std::move(rows), fixed.filter);
}

}  // namespace

Result<BatchStream> QueryRowsFor(Session& session, Transaction& transaction, const ReaderPtr& rows,
                                 const std::vector<std::string>& names) {
  const int given = rows->schema()->num_fields();
  if (given != std::ssize(names)) {
    return Invalid("{}: {} given for {} ({})", transaction.state().table.display_name,
                   Counted(given, "value"), Counted(std::ssize(names), "column"), Join(names, ", "));
  }
  const ReaderPtr renamed = MakeReader(TRY(FromArrow(rows->schema()->WithNames(names))),
                                       [rows] { return FromArrow(rows->Next()); });
  BatchStream plain = TRY(PlainRows(TRY(transaction.table()), *renamed,
                                    {.timezone = TRY(ZoneOf(session)).name(), .allow_rounding = true}));
  return [renamed, plain = std::move(plain)]() mutable { return plain(); };
}

Outcome Insert(Session& session, TokenCursor& cursor) {
  const InsertStatement insert = TRY(ParseInsert(session, cursor));
  const bool removes = insert.overwrites || !insert.replace_where.empty();
  return Write(session, insert.target, removes ? WriteKind::kRowChange : WriteKind::kAppend,
               [&](Transaction& transaction) -> Result<std::string> {
                 const auto [added, removed] = TRY(RunInsert(session, insert, transaction)).rows;
                 if (added == 0 && removed == 0) return "";
                 return std::format("inserted {} into {}{}", Counted(added, "row"),
                                    insert.target.table.name(),
                                    removed > 0 ? ", in place of " + Counted(removed, "row") : "");
               });
}

}  // namespace bergy
