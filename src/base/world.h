// The clock and randomness: the only ways in which equal calls give different results.
#pragma once

#include <string>

#include "base/error.h"

namespace bergy {

int64_t NowMillis();
// From the kernel, so that forked processes never repeat each other.
std::string RandomBytes(size_t count);
int64_t RandomPositive();
std::string RandomUuid();

// 16 bytes as "f79c3e09-677c-4bbd-a479-3f349cb785e7".
std::string FormatUuid(std::string_view bytes);

}  // namespace bergy
