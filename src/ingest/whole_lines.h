// A text file that is read once while it may still grow.
#pragma once

#include "bergy/ingest.h"
#include "load/input_files.h"

namespace bergy {

// If its writer has it open and is within a line, the input of a stream with an id ends before that line. A
// later run could not take back half a record.
Result<Input> WithWholeLines(Input input, const IngestOptions& options, const Context& context);

}  // namespace bergy
