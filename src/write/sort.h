// Sorting rows in memory, and merging streams that are sorted.
#pragma once

#include "columns/gather.h"
#include "columns/row_keys.h"

namespace bergy {

// Rows with equal keys keep their order. `keys` are those of the batches that the rows refer to.
void SortRows(std::vector<RowRef>& rows, std::span<const RowKeys::OfBatch> keys);

// Holds about one batch of each input. Of equal rows, those of earlier inputs come first. The keys must
// outlive the stream.
BatchStream MergeSorted(std::vector<BatchStream> inputs, const RowKeys& keys);

}  // namespace bergy
