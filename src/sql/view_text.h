// A view's SQL as a part of a query, and where Spark and DuckDB would read it differently.
#pragma once

#include "base/tokens.h"
#include "bergy/view.h"
#include "sql/scan_function.h"

namespace bergy {

// Spark's property: what the query called its columns when the view was made.
inline constexpr std::string_view kQueryColumnsKey = "spark.query-column-names";

// Without a closing semicolon.
std::span<const Token> QueryOfView(std::span<const Token> tokens);
// A subquery that gives the view's own columns, though a * in its `query` may have more by now.
std::string WithViewColumns(const View& view, const std::string& query);

// The first thing in the view that the two dialects may mean differently; empty if there is none. `scans` has
// the tables that it reads.
std::string DialectDifferenceIn(const View& view, const ScanSources& scans);
// Refuses such a view if it is in another dialect.
Status CheckReadable(const View& view, const ScanSources& scans);

}  // namespace bergy
