// Everyday functions of Spark that DuckDB lacks, as expressions that give Spark's answers.
#pragma once

#include "sql/rewrite.h"

namespace bergy {

// Does nothing unless such a call, or RLIKE, is at this place. The call's arguments must have been bridged.
Status BridgeSparkFunction(Rewrite& query, size_t at);

}  // namespace bergy
