#include "sql/session.h"

#include "base/text.h"

namespace bergy {
namespace {

Result<std::string> ParsePropertyText(TokenCursor& cursor, std::string_view what) {
  if (cursor.Peek().kind == Token::Kind::kString || cursor.Peek().kind == Token::Kind::kNumber)
    return cursor.Next().value();
  return Join(TRY(cursor.Dotted(what)), ".");
}

}  // namespace

Result<TimeZone> ZoneOf(Session& session) {
  if (!session.zone) session.zone = TRY(TimeZone::Local());
  return *session.zone;
}

void ForgetStatement(Session& session) {
  if (session.engine) session.engine->EndStatement();
  session.engine_in_use = false;
  session.target.reset();
  session.open_views.clear();
  session.open_expressions = 0;
  if (session.open) return;
  session.tables.clear();
  if (session.engine) session.engine->DropTemporaryTables();
}

Result<std::vector<Json>> RowsAsJson(Session& session, const std::string& query) {
  const std::string sql = std::format("SELECT to_json(list(r))::VARCHAR FROM ({}) r", query);
  const std::optional<std::string> text =
      TRY(TRY(EngineOf(session))->Run(sql).transform_error([](Error error) {
        // The excerpt would be of a query that the user never wrote.
        error.message = error.message.substr(0, error.message.find("\n\nLINE "));
        return error;
      }));
  return TRY(ParseJson(text.value_or("[]"))).items;
}

void WarnOnce(Session& session, const std::string& message) {
  if (session.warnings.insert(message).second) session.warehouse.state().context.Warn(message);
}

Result<Engine*> EngineOf(Session& session) {
  if (!session.engine)
    session.engine = TRY(Engine::Open(session.warehouse.state().context, TRY(ZoneOf(session))));
  if (!std::exchange(session.engine_in_use, true)) TRY(session.engine->BeginStatement());
  return session.engine.get();
}

std::string FullTableName(const Session& session, std::span<const std::string> parts) {
  const bool needs_namespace = parts.size() == 1 && !session.current_namespace.empty();
  return (needs_namespace ? session.current_namespace + "." : "") + DottedName(parts);
}

Result<std::string> ParseTableName(const Session& session, TokenCursor& cursor) {
  return FullTableName(session, TRY(cursor.Dotted("a table's name")));
}

Result<Table> TableForStatement(Session& session, const std::string& name) {
  if (const auto known = session.tables.find(name); known != session.tables.end()) return known->second;
  const Result<Table> found = session.warehouse.LoadTable(name);
  // A table that this transaction creates is not in the catalog yet.
  for (const auto& [known, table] : session.tables) {
    if (!found && (EqualsIgnoreCase(known, name) ||
                   EqualsIgnoreCase(session.warehouse.state().catalog_name + "." + known, name)))
      return table;
  }
  const Table loaded = TRY(found);
  // Another spelling of the name may have been loaded first.
  const Table& first = session.tables.emplace(loaded.name(), loaded).first->second;
  return session.tables.emplace(name, first).first->second;
}

Result<Properties> ParseProperties(TokenCursor& cursor) {
  Properties properties;
  for (const std::span<const Token> pair : SplitAtCommas(TRY(cursor.Parenthesized()))) {
    TokenCursor inner(pair);
    const std::string key = TRY(ParsePropertyText(inner, "a property's key in single quotes"));
    inner.Accept("=");
    if (!properties.emplace(key, TRY(ParsePropertyText(inner, "a value in single quotes"))).second) {
      return Invalid("property {} is given twice", key);
    }
    TRY(inner.ExpectEnd());
  }
  return properties;
}

Result<std::vector<std::string>> ParsePropertyKeys(TokenCursor& cursor) {
  std::vector<std::string> keys;
  for (const std::span<const Token> key : SplitAtCommas(TRY(cursor.Parenthesized()))) {
    TokenCursor inner(key);
    keys.push_back(TRY(ParsePropertyText(inner, "a property's key in single quotes")));
    TRY(inner.ExpectEnd());
  }
  return keys;
}

}  // namespace bergy
