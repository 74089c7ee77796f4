// One table as a FROM clause names it: a table, a metadata table or iceberg_scan(), at some version.
#pragma once

#include "sql/session.h"

namespace bergy {

// Reads the name and any time travel after it. Gives nothing for another table function. For a name that
// is no table, sets `unknown` instead of failing, since DuckDB may know it.
Result<std::optional<TableReference>> ParseTableReference(Session& session, TokenCursor& cursor,
                                                          std::optional<Error>& unknown);

}  // namespace bergy
