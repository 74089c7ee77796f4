// Files in folders such as k=1. DuckDB takes all the folders' keys or none, and puts them in place of stored
// columns.
#pragma once

#include "sql/session.h"

namespace bergy {

// `file` is one that `path` matches, and `reader` is the function that takes options.
void WarnIfFolderHides(Session& session, const std::string& path, const std::string& file,
                       const std::string& column, std::string_view reader);

// What to read in place of `path`, whose first file is `first`. Empty if no column would be replaced.
Result<std::string> ParquetReadKeepingColumns(Session& session, const std::string& path,
                                              const std::string& first);

}  // namespace bergy
