// Reading many streams on many threads, and handing their batches out in order.
#pragma once

#include "base/context.h"
#include "columns/batches.h"

namespace bergy {

// The same batches and errors as Concatenated gives. The threads start at the first call, keep a
// bounded share of memory filled, and stop when the stream is destroyed.
BatchStream ReadAhead(StreamSource streams, const Context& context);

}  // namespace bergy
