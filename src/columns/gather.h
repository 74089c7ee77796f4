// Picking rows out of many batches into a new one: the step under partitioning, sorting and filtering.
#pragma once

#include <span>

#include "columns/batches.h"

namespace bergy {

struct RowRef {
  uint32_t chunk = 0;
  uint32_t row = 0;
};

// Over arrays of one plain type, or a single compact one. Safe to use from several threads at once.
class ArrayGatherer {
 public:
  explicit ArrayGatherer(std::vector<ArrayPtr> chunks);

  Result<ArrayPtr> Gather(std::span<const RowRef> rows) const;

 private:
  // Where a chunk's first row is. Looked up once, since a gather may take one row from each of thousands.
  struct Pointers {
    const uint8_t* values = nullptr;  // Fixed-width values, or offsets.
    const uint8_t* bytes = nullptr;   // Of strings.
  };

  BufferPtr GatherValidity(std::span<const RowRef> rows) const;
  BufferPtr GatherFixed(std::span<const RowRef> rows) const;
  Result<BufferPtr> GatherOffsets(std::span<const RowRef> rows) const;
  BufferPtr GatherBytes(std::span<const RowRef> rows, const int32_t* offsets) const;
  const int32_t* OffsetsAt(RowRef row) const {
    return reinterpret_cast<const int32_t*>(pointers_[row.chunk].values) + row.row;
  }

  std::vector<ArrayPtr> chunks_;
  std::vector<Pointers> pointers_;
  std::vector<ArrayGatherer> children_;
  bool has_nulls_ = false;
};

// The same over batches, of which there must be one at least.
class BatchGatherer {
 public:
  explicit BatchGatherer(std::span<const BatchPtr> batches);

  Result<BatchPtr> Gather(std::span<const RowRef> rows) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<ArrayGatherer> columns_;
};

}  // namespace bergy
