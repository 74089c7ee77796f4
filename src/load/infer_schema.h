// The columns that a table needs for some files.
#pragma once

#include "bergy/load.h"
#include "load/input_files.h"

namespace bergy {

// Reads text files to their end: a type guessed from the first rows could fail on the last.
// `existing` is the schema of the table so far, and is empty for a new one.
Result<Schema> InferSchema(std::span<const Input> inputs, const LoadOptions& options, const Context& context,
                           const Schema& existing, int format_version);

}  // namespace bergy
