// FROM 'file.csv' and FROM 'file.json'. Left alone, DuckDB would guess their layout and types from a sample,
// and then skip the lines and round the values that do not fit.
#pragma once

#include "sql/session.h"

namespace bergy {

// A call that reads the files with the types that all their rows need, after refusing or warning of what
// would still be lost. Empty if `path`, which may be a glob, matches no CSV or JSON file.
Result<std::string> CheckedFileRead(Session& session, const std::string& path);

// What DuckDB calls such a table if it has no alias.
std::string AliasOfFile(const std::string& path);

}  // namespace bergy
