// Sorting rows, and merging streams that are sorted.
#pragma once

#include "base/context.h"
#include "columns/gather.h"
#include "columns/row_keys.h"

namespace bergy {

// What SortRows needs for a row, beside the row.
inline constexpr int64_t kBytesToSortRow = 64;

// Rows with equal keys keep their order. `keys` are those of the batches that the rows refer to.
void SortRows(std::vector<RowRef>& rows, std::span<const RowKeys::OfBatch> keys);

// Holds about one batch of each input. Of equal rows, those of earlier inputs come first. The keys must
// outlive the stream.
BatchStream MergeSorted(std::vector<BatchStream> inputs, const RowKeys& keys);

// All of the input in order, spilled in sorted runs if it outgrows its share of memory. The keys must
// outlive the stream.
Result<BatchStream> SortedRows(BatchStream input, const RowKeys& keys, const Context& context);

}  // namespace bergy
