// Learning a query's filters from DuckDB, whose C interface does not push them into a table function.
//
// The query is planned once more, with only the optimizers that fold constants and move filters down,
// and the filters right above each scan are read off the plan. DuckDB still applies them, so a probe
// that fails costs only speed, but one that is wrong loses rows: whatever is in doubt is left out.
#pragma once

#include "sql/engine.h"

namespace bergy {

// The columns of a query's result that count the rows of one source, and that nothing else in it depends on.
struct CountedRows {
  size_t source = 0;
  std::vector<int> columns;
};

// Narrows the filter of each of the engine's scan sources, and marks those of which the query needs only the
// extremes. `zone` is the query's.
Result<std::optional<CountedRows>> PushFiltersDown(Engine& engine, const std::string& query,
                                                   const TimeZone& zone);

// For a query that only filters the engine's last source: a filter that keeps no row that the query drops.
Result<Filter> SurelyKeptBy(Engine& engine, const std::string& query, const TimeZone& zone);

}  // namespace bergy
