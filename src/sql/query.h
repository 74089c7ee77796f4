// Running queries, with their filters pushed down.
#pragma once

#include "sql/query_binder.h"

namespace bergy {

// Its scans are among the engine's sources until the statement ends.
Result<BoundQuery> BindQuery(Session& session, std::span<const Token> tokens);
// `prefix` goes before the query, as "EXPLAIN " does.
Result<QueryRows> RunBoundQuery(Session& session, const BoundQuery& query, std::string_view prefix = "");
Result<QueryRows> RunQuery(Session& session, std::span<const Token> tokens);
// The same for rows that are to go into a table.
Result<QueryRows> RunQueryToStore(Session& session, std::span<const Token> tokens);

struct KeptRows {
  std::string table;
  bool may_be_collated = false;  // The query, or a view that it reads, says COLLATE.
};
// Runs the query into a temporary table of the engine.
Result<KeptRows> KeepQueryRows(Session& session, std::span<const Token> tokens);

// Whether a query starts here.
bool SeesQuery(const TokenCursor& cursor);

}  // namespace bergy
