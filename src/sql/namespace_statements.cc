#include <algorithm>

#include "base/text.h"
#include "sql/statements.h"
#include "storage/location.h"
#include "table/names.h"

namespace bergy {
namespace {

Result<std::string> ParseNamespaceName(TokenCursor& cursor) {
  return DottedName(TRY(cursor.Dotted("a namespace")));
}

bool AcceptPropertiesKeyword(TokenCursor& cursor) {
  return cursor.Accept("PROPERTIES") || cursor.Accept("DBPROPERTIES");
}

// As the catalog spells it. It must exist.
Result<std::string> ExistingNamespace(Session& session, const std::string& name) {
  TRY(session.warehouse.NamespaceProperties(name));
  return DottedName(TRY(ResolveNamespace(session.warehouse.state(), name)));
}

Status DropWithContents(const Warehouse& warehouse, const std::string& name) {
  std::vector<std::string> spaces = TRY(warehouse.ListNamespaces());
  std::erase_if(spaces,
                [&](const std::string& space) { return space != name && !space.starts_with(name + "."); });
  std::ranges::reverse(spaces);  // Children first.
  for (const std::string& space : spaces) {
    const std::vector<std::string> views = TRY(warehouse.ListViews(space));
    const std::vector<std::string> tables = TRY(warehouse.ListTables(space));
    for (const std::string& view : views) TRY(warehouse.DropView(view));
    for (const std::string& table : tables) TRY(warehouse.DropTable(table));
    // One that existed only through its contents has gone with them.
    if (const Status dropped = warehouse.DropNamespace(space); !FailedWith(dropped, ErrorKind::kNotFound))
      TRY(dropped);
  }
  return {};
}

}  // namespace

Outcome CreateNamespace(Session& session, TokenCursor& cursor) {
  const bool may_exist = cursor.Accept("IF NOT EXISTS");
  const std::string name = TRY(ParseNamespaceName(cursor));
  Properties properties;
  while (!cursor.AtEnd()) {
    if (cursor.Accept("COMMENT")) {
      properties["comment"] = TRY(cursor.String("a comment in single quotes"));
    } else if (cursor.Accept("LOCATION")) {
      properties["location"] = CanonicalLocation(TRY(cursor.String("a location in single quotes")));
    } else if (cursor.Accept("WITH") && AcceptPropertiesKeyword(cursor)) {
      properties.merge(TRY(ParseProperties(cursor)));
    } else {
      return cursor.Unexpected("COMMENT, LOCATION or WITH PROPERTIES");
    }
  }
  const Status created = session.warehouse.CreateNamespace(name, properties);
  if (may_exist && FailedWith(created, ErrorKind::kAlreadyExists)) return SqlResult{};
  TRY(created);
  return SqlResult{.committed = "created namespace " + name};
}

Outcome AlterNamespace(Session& session, TokenCursor& cursor) {
  const std::string name = TRY(ParseNamespaceName(cursor));
  Properties set;
  std::vector<std::string> remove;
  if (cursor.Accept("SET LOCATION")) {
    set["location"] = CanonicalLocation(TRY(cursor.String("a location in single quotes")));
  } else if (cursor.Accept("SET") && AcceptPropertiesKeyword(cursor)) {
    set = TRY(ParseProperties(cursor));
  } else if (cursor.Accept("UNSET") && AcceptPropertiesKeyword(cursor)) {
    remove = TRY(ParsePropertyKeys(cursor));
  } else {
    return cursor.Unexpected("SET PROPERTIES, UNSET PROPERTIES or SET LOCATION");
  }
  TRY(cursor.ExpectEnd());
  TRY(session.warehouse.UpdateNamespaceProperties(name, set, remove));
  return SqlResult{.committed = "altered namespace " + name};
}

Outcome DropNamespace(Session& session, TokenCursor& cursor) {
  const bool may_be_absent = cursor.Accept("IF EXISTS");
  const std::string typed = TRY(ParseNamespaceName(cursor));
  const bool cascade = !cursor.Accept("RESTRICT") && cursor.Accept("CASCADE");
  TRY(cursor.ExpectEnd());
  const Result<std::string> existing = ExistingNamespace(session, typed);
  if (may_be_absent && FailedWith(existing, ErrorKind::kNotFound)) return SqlResult{};
  const std::string name = TRY(existing);
  TRY(cascade ? DropWithContents(session.warehouse, name) : session.warehouse.DropNamespace(name));
  return SqlResult{.committed = "dropped namespace " + name};
}

Outcome DescribeNamespace(Session& session, TokenCursor& cursor) {
  cursor.Accept("EXTENDED");
  const std::string name = TRY(ExistingNamespace(session, TRY(ParseNamespaceName(cursor))));
  TRY(cursor.ExpectEnd());
  std::vector<std::vector<Datum>> rows = {{"Catalog Name", session.warehouse.state().catalog_name},
                                          {"Namespace Name", name}};
  for (const auto& [key, value] : TRY(session.warehouse.NamespaceProperties(name)))
    rows.push_back({key, value});
  return TextRows({"info_name", "info_value"}, rows);
}

Outcome ShowNamespaces(Session& session, TokenCursor& cursor) {
  std::vector<std::string> names = TRY(session.warehouse.ListNamespaces());
  size_t depth = 1;
  if (cursor.Accept("IN") || cursor.Accept("FROM")) {
    const std::string typed = TRY(ParseNamespaceName(cursor));
    if (!EqualsIgnoreCase(typed, session.warehouse.state().catalog_name)) {
      const std::string parent = TRY(ExistingNamespace(session, typed));
      std::erase_if(names, [&](const std::string& name) { return !name.starts_with(parent + "."); });
      depth += std::ranges::count(parent, '.') + 1;
    }
  }
  std::erase_if(names, [&](const std::string& name) { return Split(name, '.').size() != depth; });
  TRY(KeepMatching(cursor, names));
  std::vector<std::vector<Datum>> rows;
  for (const std::string& name : names) rows.push_back({name});
  return TextRows({"namespace"}, rows);
}

Outcome ShowCurrentNamespace(Session& session, TokenCursor& cursor) {
  TRY(cursor.ExpectEnd());
  return TextRows({"catalog", "namespace"},
                  {{session.warehouse.state().catalog_name, session.current_namespace}});
}

Outcome Use(Session& session, TokenCursor& cursor) {
  if (cursor.Peek().IsAnyOf({"NAMESPACE", "SCHEMA", "DATABASE"}) && cursor.Peek(1).is_name()) cursor.Next();
  const std::string typed = TRY(ParseNamespaceName(cursor));
  TRY(cursor.ExpectEnd());
  const Result<std::string> name = ExistingNamespace(session, typed);
  const bool is_catalog = FailedWith(name, ErrorKind::kNotFound) &&
                          EqualsIgnoreCase(typed, session.warehouse.state().catalog_name);
  session.current_namespace = is_catalog ? "" : TRY(name);
  return SqlResult{};
}

}  // namespace bergy
