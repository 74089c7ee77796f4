#include <arrow/record_batch.h>
#include "base/text.h"
#include "sql/query.h"
#include "sql/statements.h"
#include "sql/view_text.h"

namespace bergy {
namespace {

Result<std::vector<Field>> ParseViewColumns(TokenCursor& cursor) {
  std::vector<Field> columns;
  TokenCursor list(TRY(cursor.Parenthesized()));
  for (bool more = true; more; more = list.Accept(",")) {
    Field& column = columns.emplace_back(0, TRY(list.Name("a column's name")));
    if (list.Accept("COMMENT")) column.doc = TRY(list.String("a comment in single quotes"));
  }
  TRY(list.ExpectEnd());
  return columns;
}

// Fills in the view's query and columns. `named` are the columns as the statement lists them, if it does.
Status DefineView(Session& session, const std::string& name, std::span<const Token> query,
                  const std::vector<Field>& named, View& view) {
  view.sql = SourceOf(query);
  view.default_namespace = session.current_namespace;
  session.open_views = {name};
  const Result<QueryRows> none =
      RunQuery(session, Tokenize(std::format("SELECT * FROM ({}) LIMIT 0", view.sql)));
  session.open_views.clear();
  view.schema = TRY(TRY(none).schema());
  view.properties[std::string(kQueryColumnsKey)] = Join(FieldNames(view.schema.fields), ",");
  if (!named.empty() && named.size() != view.schema.fields.size())
    return Invalid("view {} names {}, but its query has {}", name, Counted(std::ssize(named), "column"),
                   view.schema.fields.size());
  for (size_t i = 0; i < named.size(); ++i)
    std::tie(view.schema.fields[i].name, view.schema.fields[i].doc) = std::tie(named[i].name, named[i].doc);
  if (const std::string difference = DialectDifferenceIn(view, session.engine->scans()); !difference.empty())
    session.warehouse.state().context.Warn(
        std::format("Spark could get other rows from view {}, since it has {}", name, difference));
  return {};
}

Outcome CreateViewStatement(Session& session, TokenCursor& cursor, bool or_replace) {
  const bool may_exist = cursor.Accept("IF NOT EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  const std::vector<Field> named = cursor.Sees("(") ? TRY(ParseViewColumns(cursor)) : std::vector<Field>();
  View view;
  while (!cursor.Accept("AS")) {
    if (cursor.Accept("COMMENT")) {
      view.properties["comment"] = TRY(cursor.String("a comment in single quotes"));
    } else if (cursor.Accept("TBLPROPERTIES")) {
      view.properties.merge(TRY(ParseProperties(cursor)));
    } else {
      return cursor.Unexpected("COMMENT, TBLPROPERTIES or AS");
    }
  }
  if (!SeesQuery(cursor)) return cursor.Unexpected("a query");
  if (may_exist && session.warehouse.LoadView(name)) return SqlResult{};
  TRY(DefineView(session, name, cursor.TakeRest(), named, view));
  TRY(session.warehouse.CreateView(name, view, or_replace));
  return SqlResult{.committed = (or_replace ? "created or replaced view " : "created view ") + name};
}

}  // namespace

Outcome CreateView(Session& session, TokenCursor& cursor) {
  return CreateViewStatement(session, cursor, false);
}
Outcome CreateOrReplaceView(Session& session, TokenCursor& cursor) {
  return CreateViewStatement(session, cursor, true);
}

Outcome AlterView(Session& session, TokenCursor& cursor) {
  std::vector<std::string> parts = TRY(cursor.Dotted("a view's name"));
  const std::string name = FullTableName(session, parts);
  Properties set;
  std::vector<std::string> remove;
  if (cursor.Accept("RENAME TO")) {
    const std::vector<std::string> target = TRY(cursor.Dotted("the new name"));
    TRY(cursor.ExpectEnd());
    parts.back() = target.back();
    const std::string renamed = FullTableName(session, target.size() == 1 ? parts : target);
    TRY(session.warehouse.RenameView(name, renamed));
    return SqlResult{.committed = std::format("renamed {} to {}", name, renamed)};
  }
  if (cursor.Accept("SET TBLPROPERTIES")) {
    set = TRY(ParseProperties(cursor));
  } else if (cursor.Accept("UNSET TBLPROPERTIES")) {
    cursor.Accept("IF EXISTS");
    remove = TRY(ParsePropertyKeys(cursor));
  } else {
    return cursor.Unexpected(
        "RENAME TO, or SET or UNSET TBLPROPERTIES; CREATE OR REPLACE VIEW changes the query");
  }
  TRY(cursor.ExpectEnd());
  TRY(session.warehouse.UpdateViewProperties(name, set, remove));
  return SqlResult{.committed = "altered view " + name};
}

Outcome DropView(Session& session, TokenCursor& cursor) {
  const bool may_be_absent = cursor.Accept("IF EXISTS");
  const std::string name = TRY(ParseTableName(session, cursor));
  TRY(cursor.ExpectEnd());
  const Status dropped = session.warehouse.DropView(name);
  if (may_be_absent && FailedWith(dropped, ErrorKind::kNotFound)) return SqlResult{};
  TRY(dropped);
  return SqlResult{.committed = "dropped view " + name};
}

}  // namespace bergy
