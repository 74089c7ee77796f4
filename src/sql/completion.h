// What the shell offers on Tab.
#pragma once

#include "sql/session.h"

namespace bergy {

// Whole words, sorted, that start with the last word of `text`; a dotted name is one word.
std::vector<std::string> Completions(const Session& session, std::string_view text);

}  // namespace bergy
