// The Spark expressions that DuckDB would refuse or misread, put into its words. See docs/sql.md.
#pragma once

#include "schema/calendar.h"
#include "sql/rewrite.h"

namespace bergy {

// Leaves alone the tokens that have been replaced.
Status BridgeDialect(Rewrite& query, const TimeZone& zone);

}  // namespace bergy
