// The rows of the files being loaded, as a table's plain columns.
#pragma once

#include "bergy/load.h"
#include "columns/batches.h"
#include "load/input_files.h"

namespace bergy {

// In the files' order, decoded on all cores. Errors name the file, the row or line, and the column.
// `on_file` is told of each file once it has been read.
Result<BatchStream> ReadInputs(std::vector<Input> inputs, std::vector<Field> fields,
                               const LoadOptions& options, const Context& context,
                               std::function<void(FileReading)> on_file = nullptr);

}  // namespace bergy
