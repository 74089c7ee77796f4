// The rows of a write that wait in memory, to be taken out in any order.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "columns/gather.h"
#include "columns/row_keys.h"

namespace bergy {

// About how much memory the batch adds to a buffer.
int64_t OwnBytesOf(const arrow::RecordBatch& batch);

// Is filled by one thread and sealed. Then any number may read it, until it is replaced.
class RowBuffer {
 public:
  // The keys may be empty, and must outlive the buffer.
  explicit RowBuffer(const RowKeys& order) : order_(&order) {}

  // Returns the chunk by which RowRefs name the batch.
  Result<uint32_t> Add(BatchPtr batch);
  void Seal() { gatherer_.emplace(batches_); }

  bool empty() const { return batches_.empty(); }
  int64_t rows() const { return rows_; }
  // With what it takes to place or sort the rows.
  int64_t bytes() const { return bytes_; }

  // The rest need a buffer that is not empty.
  const std::shared_ptr<arrow::Schema>& schema() const { return batches_[0]->schema(); }
  size_t RowsIn(int64_t bytes) const { return std::max<int64_t>(bytes * rows_ / bytes_, 1); }
  Result<BatchPtr> FirstRows(size_t most) const;

  // `rows`, which may be none, are in the order of their arrival, and come out in that of the keys. The
  // stream must not outlive the buffer.
  BatchStream Read(std::vector<RowRef> rows, int64_t batch_bytes) const;

 private:
  BatchPtr LeadingSlice(std::span<const RowRef> rows) const;

  const RowKeys* order_;
  std::vector<BatchPtr> batches_;
  std::vector<RowKeys::OfBatch> keys_;
  std::optional<BatchGatherer> gatherer_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace bergy
