// A file's columns, found by field id, as the columns that a table has now.
#pragma once

#include "columns/conform.h"
#include "datafile/file_reader.h"

namespace bergy {

struct Projection {
  std::vector<Field> fields;       // Top-level. One may be there twice, perhaps with other members.
  size_t compact = 0;              // So many of the first fields may stay in a compact form.
  std::map<int, Datum> constants;  // As in ConformRules.
};

// `rows` are as from FileReader::RowsThatMayMatch.
Result<BatchStream> ReadProjected(const std::shared_ptr<const FileReader>& file, int row_group,
                                  const Projection& projection,
                                  const std::optional<RowRanges>& rows = std::nullopt);
// The same for all of the file.
BatchStream ReadProjected(std::shared_ptr<const FileReader> file, Projection projection);
// Rows for which no file is read, since the constants are all that is wanted.
BatchStream ProjectConstants(int64_t rows, const Projection& projection);

}  // namespace bergy
