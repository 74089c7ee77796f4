// The options that `load` and `ingest` share.
#pragma once

#include "cli/command.h"

namespace bergy::cli {

// They must outlive the parser.
void AddLoadOptions(CLI::App& command, LoadOptions& options);

// A repeatable option of KEY=VALUE.
CLI::Option* AddPairs(CLI::App& command, const std::string& name, Properties& pairs, const std::string& help);

}  // namespace bergy::cli
