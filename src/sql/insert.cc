#include "base/text.h"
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

  const ReaderPtr rows = TRY(RunQuery(session, cursor.TakeRest())).rows;
  if (by_name) names = rows->schema()->field_names();
  Transaction transaction = TRY(table.NewTransaction());
  const int64_t count = TRY(AppendQueryRows(session, transaction, rows, names));
  TRY(transaction.Commit());
  return SqlResult{
      .committed = count == 0 ? "" : std::format("inserted {} into {}", Counted(count, "row"), table.name())};
}

}  // namespace bergy
