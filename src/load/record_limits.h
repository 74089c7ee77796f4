// How large the records of CSV and JSON may be.
#pragma once

#include <algorithm>

#include "base/context.h"

namespace bergy {

// That a header or the keys of JSON may name. Matching more names takes minutes.
inline constexpr size_t kMostLoadedColumns = 10'000;
// Of a CSV record. A sheet may save empty cells far beyond its last column.
inline constexpr size_t kMostCsvCells = 10 * kMostLoadedColumns;

// In bytes. Past it, a quote or a bracket has surely been left open.
inline int64_t LongestRecord(const Context& context) {
  return std::clamp<int64_t>(context.WorkingMemory() / 8, 16'000'000, 256'000'000);
}

// Of one record. A value takes about 100 bytes when it is parsed, and as many again on its way into a row.
inline int64_t MostJsonValues(const Context& context) { return context.WorkingMemory() / 200; }

}  // namespace bergy
