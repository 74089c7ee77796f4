// What a SQL session keeps, and what its statements share.
#pragma once

#include <map>
#include <set>

#include "base/json.h"
#include "base/tokens.h"
#include "bergy/sql.h"
#include "sql/engine.h"
#include "table/state.h"

namespace bergy {

// In a query that bergy composes: the table that the statement changes.
inline constexpr std::string_view kTargetFunction = "bergy_target";

struct TableReference {
  ScanSource source;
  std::vector<std::string> name;  // As written; its last part is the alias if there is no other.
};

// What has happened since BEGIN.
struct OpenTransaction {
  std::vector<Transaction> tables;
  std::vector<std::string> changes;  // For people.
  bool has_failed = false;           // A statement may have done half its work, so only ROLLBACK is left.
};

struct SqlSessionState {
  Warehouse warehouse;
  std::string current_namespace;  // As SQL spells it; empty if none.
  bool push_filters = true;
  bool overwrites_dynamically = false;
  std::string wap_id;
  std::string wap_branch;

  // Started by the first statement that needs them.
  std::optional<TimeZone> zone;
  std::shared_ptr<Engine> engine;

  // Of the running statement or transaction, so that every mention of a table sees one snapshot. By full
  // name.
  std::map<std::string, Table> tables;
  bool engine_in_use = false;
  bool may_run_again = true;             // Not if the statement reads a pipe.
  bool names_nanos_type = false;         // The statement has TIMESTAMP_NS or TIMESTAMPTZ_NS in it.
  std::optional<TableReference> target;  // What kTargetFunction stands for.
  std::vector<std::string> open_views;   // Those being expanded, outermost first.
  int open_expressions = 0;              // Those being evaluated, as one version may be within another's.

  // Of the running statement, however often it is bound or run again.
  std::map<std::string, std::string> file_reads;  // The call that reads each path.
  std::set<std::string> shallow_json;             // The paths that CheckJsonCall has passed.
  std::set<std::string> warnings;
  std::set<std::string> words;  // Its names and keywords, in lower case.

  std::optional<OpenTransaction> open;
};

using Session = SqlSessionState;

Result<TimeZone> ZoneOf(Session& session);
// Lets go of what the last statement, or the last run of this one, read.
void ForgetStatement(Session& session);
// Unless the statement has given this warning already.
void WarnOnce(Session& session, const std::string& message);

// Of a query of bergy's own, which names no table. Each row is an object.
Result<std::vector<Json>> RowsAsJson(Session& session, const std::string& query);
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
