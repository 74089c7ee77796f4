// A query in DuckDB's words: its tables as scans, its views as subqueries, and Spark's spellings bridged.
#pragma once

#include "sql/filter_probe.h"
#include "sql/session.h"

namespace bergy {

struct BoundQuery {
  std::string sql;               // For DuckDB.
  std::optional<Error> unknown;  // About the first name that is no table of ours.
  bool has_views = false;
  std::optional<CountedRows> counted;
};

// Adds a source to the engine's scans for each mention of a table.
Result<BoundQuery> BindNames(Session& session, std::span<const Token> tokens);

}  // namespace bergy
