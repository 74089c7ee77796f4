// What to tell someone who writes Spark's SQL where it does not work, or works otherwise.
#pragma once

#include "base/tokens.h"

namespace bergy {

// The engine's error about a statement, with the spelling that works here if one is known.
Error WithSparkHint(Error error, std::span<const Token> statement);

// Whether there is a regexp_replace without options, which replaces one match where Spark's replaces all.
bool ReplacesFirstMatchOnly(std::span<const Token> statement);

}  // namespace bergy
