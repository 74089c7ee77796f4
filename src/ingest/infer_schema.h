// The columns of a new table, from the files that it is made of.
#pragma once

#include "bergy/load.h"
#include "ingest/input_files.h"

namespace bergy {

// Reads text files to their end: a type guessed from the first rows could fail on the last.
Result<Schema> InferSchema(std::span<const Input> inputs, const LoadOptions& options, const Context& context);

}  // namespace bergy
