// The rows of the files being loaded, as a table's plain columns.
#pragma once

#include "bergy/load.h"
#include "columns/batches.h"
#include "ingest/input_files.h"

namespace bergy {

// In the files' order, decoded on all cores. Errors name the file, the row or line, and the column.
Result<BatchStream> ReadInputs(std::vector<Input> inputs, std::vector<Field> fields,
                               const LoadOptions& options, const Context& context);

}  // namespace bergy
