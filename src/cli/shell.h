// The SQL shell.
#pragma once

#include "cli/command.h"

namespace bergy::cli {

// Reads statements from the terminal until its end. An error is shown, and the shell goes on.
void RunShell(Invocation& call);

}  // namespace bergy::cli
