// DuckDB names a column that has no alias after its expression, which rewriting may have filled with bergy's
// own functions.
#pragma once

#include "sql/rewrite.h"

namespace bergy {

// Gives each such select item its text as written for an alias. Comes after all other edits.
void NameRewrittenColumns(Rewrite& query);

}  // namespace bergy
