// Files that a query names, as in FROM 'file.csv'. Left alone, DuckDB would guess the layout and types of
// text from a sample, and then skip the lines and round the values that do not fit.
#pragma once

#include "sql/rewrite.h"
#include "sql/session.h"

namespace bergy {

// A call that reads the files with the types that all their rows need, after refusing or warning of what
// would still be lost. Empty if `path`, which may be a glob, matches no file that needs such a call.
Result<std::string> CheckedFileRead(Session& session, const std::string& path);

// If the call at this place is of read_json or its kin and spells out its paths, refuses JSON that is deep
// enough to overflow DuckDB's stack.
Status CheckJsonCall(Session& session, const Rewrite& query, size_t at);

// What DuckDB calls such a table if it has no alias.
std::string AliasOfFile(const std::string& path);

}  // namespace bergy
