// What a SQL session keeps, and what its statements share.
#pragma once

#include <map>

#include "base/tokens.h"
#include "bergy/sql.h"
#include "sql/engine.h"
#include "table/state.h"

namespace bergy {

struct SqlSessionState {
  Warehouse warehouse;
  std::string current_namespace;  // As SQL spells it; empty if none.
  bool push_filters = true;

  // Started by the first statement that needs them.
  std::optional<TimeZone> zone;
  std::shared_ptr<Engine> engine;

  // Of the running statement, so that every mention of a table sees one snapshot. By full name.
  std::map<std::string, Table> tables;
  bool engine_in_use = false;
};

using Session = SqlSessionState;

Result<TimeZone> ZoneOf(Session& session);
// The engine, with the running statement begun on it.
Result<Engine*> EngineOf(Session& session);

// A name as the library takes it, with the current namespace in front if it has none.
std::string FullTableName(const Session& session, std::span<const std::string> parts);
Result<std::string> ParseTableName(const Session& session, TokenCursor& cursor);
Result<Table> TableForStatement(Session& session, const std::string& name);

// ('key' = 'value', …). Keys and values may also be bare.
Result<Properties> ParseProperties(TokenCursor& cursor);
Result<std::vector<std::string>> ParsePropertyKeys(TokenCursor& cursor);

}  // namespace bergy
