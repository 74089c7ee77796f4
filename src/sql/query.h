// Queries: their tables bound to scans, their Spark expressions bridged, and their filters pushed down.
#pragma once

#include "schema/datum.h"
#include "sql/filter_probe.h"
#include "sql/session.h"

namespace bergy {

struct BoundQuery {
  std::string sql;               // For DuckDB.
  std::optional<Error> unknown;  // About the first name that is no table of ours.
  bool has_views = false;
  std::optional<CountedRows> counted;
};

// Its scans are among the engine's sources until the statement ends.
Result<BoundQuery> BindQuery(Session& session, std::span<const Token> tokens);
// `prefix` goes before the query, as "EXPLAIN " does.
Result<QueryRows> RunBoundQuery(Session& session, const BoundQuery& query, std::string_view prefix = "");
Result<QueryRows> RunQuery(Session& session, std::span<const Token> tokens);
// The same for rows that are to go into a table.
Result<QueryRows> RunQueryToStore(Session& session, std::span<const Token> tokens);
// Runs the query into a temporary table of the engine, and returns its name.
Result<std::string> KeepQueryRows(Session& session, std::span<const Token> tokens);

// Whether a query starts here.
bool SeesQuery(const TokenCursor& cursor);

// An expression with no end marked, as after AS OF or DEFAULT: literals, calls and intervals with
// arithmetic between them.
Result<std::span<const Token>> ParseSimpleExpression(TokenCursor& cursor);
// The value of an expression that needs no row. Null is an error.
Result<std::string> EvaluateText(Session& session, std::span<const Token> expression);
// The same for a time; a number counts seconds since 1970, as in Spark.
Result<int64_t> EvaluateMillis(Session& session, std::span<const Token> expression);
// The same for a value of a column. Null is allowed.
Result<Datum> EvaluateDatum(Session& session, std::span<const Token> expression, const Field& column);

}  // namespace bergy
