// Iceberg's transforms as a SQL function.
#pragma once

#include "base/error.h"
#include "sql/duckdb_api.h"

namespace bergy {

// bergy_transform('bucket', 16, value) gives the result as text, since its type depends on the arguments
// and DuckDB's C interface fixes that beforehand. The caller casts it.
inline constexpr std::string_view kTransformFunction = "bergy_transform";

Status RegisterTransformFunction(duck::Connection* connection);

}  // namespace bergy
