// Which partition each row of a write is in.
#pragma once

#include <unordered_map>

#include "columns/row_keys.h"

namespace bergy {

// Numbers partitions from 0, as they first come. For one thread at a time.
class PartitionFinder {
 public:
  // The spec must outlive the finder.
  static Result<PartitionFinder> Make(const PartitionSpec& spec, const Schema& schema);

  // For each of the plain rows.
  Result<std::vector<uint32_t>> PartitionsOf(const arrow::RecordBatch& batch);
  size_t count() const { return values_.size(); }
  const PartitionValues& ValuesOf(size_t partition) const { return values_[partition]; }

 private:
  struct Recent {
    int64_t source = INT64_MAX;  // No int.
    uint32_t partition = 0;
  };

  PartitionFinder(const PartitionSpec& spec, RowKeys keys) : spec_(&spec), keys_(std::move(keys)) {}
  Result<uint32_t> Find(const RowKeys::OfBatch& keys, int64_t row);
  Status Add(PartitionValues values);

  const PartitionSpec* spec_;
  RowKeys keys_;
  std::vector<PartitionValues> values_;
  std::unordered_map<std::string, uint32_t> by_key_;
  std::string key_;
  std::string last_key_;
  uint32_t last_ = 0;
  std::vector<Recent> recent_;  // By the low bits of the source.
};

// The same rows with those of each partition side by side, in their order, if that is worth a copy: later
// they are fetched from far apart in memory, and now they are in the cache. `partitions` is rearranged with
// them.
Result<BatchPtr> GroupedByPartition(const BatchPtr& batch, std::vector<uint32_t>& partitions, size_t count);

}  // namespace bergy
