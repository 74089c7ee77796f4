// Values that options of several commands take: pairs and durations.
#pragma once

#include "cli/command.h"

namespace bergy::cli {

// Checks that an argument is KEY=VALUE.
CLI::Validator KeyValue();
// Turns "500ms" or "5m" into milliseconds.
CLI::Validator Duration();
Properties PropertiesOf(const std::vector<std::string>& pairs);

}  // namespace bergy::cli
