// Timestamps that a query spells out, where DuckDB would refuse them, cut them or put them on another clock.
#pragma once

#include <set>

#include "schema/calendar.h"
#include "sql/rewrite.h"

namespace bergy {

struct TimestampRules {
  TimeZone zone;
  // Only a statement that has to do with nanoseconds keeps those of a TIMESTAMP, since DuckDB cannot compare
  // the result with a TIMESTAMPTZ. Any other cuts them, as Spark does.
  bool keeps_nanos = false;
  std::string zoned_nanos_column;  // One of type timestamptz_ns that the query names, if there is any.
  std::set<std::string> zoned_micros_columns;  // Those of type timestamptz, in lower case.
};

// Leaves alone the tokens that have been replaced.
Status BridgeTimestampLiterals(Rewrite& query, const TimestampRules& rules);

}  // namespace bergy
