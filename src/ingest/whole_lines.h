// A text file that is read once while it may still grow.
#pragma once

#include "load/input_files.h"

namespace bergy {

// If its writer has it open and is within a line, the input ends before that line. A later run could not take
// back half a record. `is_resumed` says that there may be such a run.
Result<Input> WithWholeLines(Input input, bool is_resumed, const Context& context);

}  // namespace bergy
