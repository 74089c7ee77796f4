// Java's patterns for dates and times, which Spark's functions take, as DuckDB's.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace bergy {

enum class PatternUse : uint8_t { kParse, kPrint };

// A format for strptime or strftime, in single quotes.
Result<std::string> DuckDateFormat(std::string_view pattern, PatternUse use);

}  // namespace bergy
