// Spark's size, which takes a list or a map. DuckDB has a function for each, and a rewrite sees no types.
#pragma once

#include "base/error.h"
#include "sql/duckdb_api.h"

namespace bergy {

Status RegisterSizeFunction(duck::Connection* connection);  // As bergy_size.

}  // namespace bergy
