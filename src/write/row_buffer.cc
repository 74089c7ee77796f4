#include "write/row_buffer.h"

#include <algorithm>

#include "write/sort.h"

namespace bergy {

// A caller's large frame arrives in slices, and each must not count as the whole.
int64_t OwnBytesOf(const arrow::RecordBatch& batch) {
  constexpr int64_t kSlack = 1 << 20;
  return std::min(BytesOf(batch), ((RowBytesOf(batch) + 1) * batch.num_rows()) + kSlack);
}

Result<uint32_t> RowBuffer::Add(BatchPtr batch) {
  constexpr int64_t kBytesToPlaceRow = 16;
  rows_ += batch->num_rows();
  bytes_ += OwnBytesOf(*batch) + (batch->num_rows() * (order_->empty() ? kBytesToPlaceRow : kBytesToSortRow));
  if (!order_->empty()) keys_.push_back(TRY(order_->Over(*batch)));
  batches_.push_back(std::move(batch));
  return static_cast<uint32_t>(batches_.size() - 1);
}

Result<BatchPtr> RowBuffer::FirstRows(size_t most) const {
  std::vector<RowRef> rows;
  for (uint32_t chunk = 0; chunk < batches_.size(); ++chunk) {
    for (uint32_t row = 0; row < batches_[chunk]->num_rows() && rows.size() < most; ++row)
      rows.push_back({chunk, row});
  }
  return gatherer_->Gather(rows);
}

// Of rows in the order of their arrival: the first ones without a copy, if many lie side by side.
BatchPtr RowBuffer::LeadingSlice(std::span<const RowRef> rows) const {
  constexpr size_t kLeastRows = 4096;
  const auto [chunk, first] = rows[0];
  const size_t count = std::min<size_t>(rows.size(), batches_[chunk]->num_rows() - first);
  const RowRef last = rows[count - 1];
  if (count < kLeastRows || last.chunk != chunk || last.row != first + count - 1) return nullptr;
  return batches_[chunk]->Slice(first, static_cast<int64_t>(count));
}

BatchStream RowBuffer::Read(std::vector<RowRef> rows, int64_t batch_bytes) const {
  if (!order_->empty()) SortRows(rows, keys_);
  return [this, rows = std::move(rows), batch_bytes, done = size_t{0}]() mutable -> Result<BatchPtr> {
    if (done == rows.size()) return nullptr;
    const size_t count = std::min(RowsIn(batch_bytes), rows.size() - done);
    const auto wanted = std::span(rows).subspan(done, count);
    const BatchPtr slice = order_->empty() ? LeadingSlice(wanted) : nullptr;
    done += slice ? slice->num_rows() : count;
    return slice ? slice : gatherer_->Gather(wanted);
  };
}

}  // namespace bergy
