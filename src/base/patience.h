// Waiting for a server: between tries, and for one that is slow to answer.
#pragma once

#include <thread>

#include "base/context.h"

namespace bergy {

// Waits before try number `tries` + 1: about a tenth of a second at first, and twice that each time, or
// `asked_ms` if that is longer.
Status BackOff(int tries, const Context& context, int64_t asked_ms = 0);

// Warns that `place` is waited for, unless the result is destroyed within a few seconds. The context must
// outlive it.
std::jthread WarnIfSlow(const Context& context, std::string place);

}  // namespace bergy
