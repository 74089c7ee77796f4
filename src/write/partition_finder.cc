#include "write/partition_finder.h"

#include <numeric>

#include "columns/gather.h"

namespace bergy {

Result<PartitionFinder> PartitionFinder::Make(const PartitionSpec& spec, const Schema& schema) {
  return PartitionFinder(spec, TRY(RowKeys::OfPartitions(spec, schema)));
}

Result<std::vector<uint32_t>> PartitionFinder::PartitionsOf(const arrow::RecordBatch& batch) {
  // Eleven years of days.
  constexpr size_t kRecent = 4096;
  const RowKeys::OfBatch keys = TRY(keys_.Over(batch));
  std::vector<uint32_t> partitions(batch.num_rows());
  if (keys_.empty() && values_.empty()) values_.emplace_back();
  if (keys_.empty()) return partitions;
  const int32_t* const sources = keys.OnlyInts();
  if (sources != nullptr) recent_.resize(kRecent);
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    if (sources == nullptr) {
      partitions[row] = TRY(Find(keys, row));
      continue;
    }
    Recent& recent = recent_[static_cast<uint32_t>(sources[row]) % kRecent];
    if (recent.source != sources[row]) recent = {sources[row], TRY(Find(keys, row))};
    partitions[row] = recent.partition;
  }
  return partitions;
}

Result<uint32_t> PartitionFinder::Find(const RowKeys::OfBatch& keys, int64_t row) {
  key_.clear();
  keys.Append(row, key_);
  if (key_ == last_key_) return last_;
  const auto [found, is_new] = by_key_.try_emplace(key_, values_.size());
  if (is_new) TRY(Add(keys.Values(row)));
  last_key_.swap(key_);
  return last_ = found->second;
}

Status PartitionFinder::Add(PartitionValues values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const PartitionField& field = spec_->fields[i];
    const auto* period = std::get_if<int64_t>(&values[i]);
    if (period != nullptr && field.transform.is_temporal() && !std::in_range<int32_t>(*period)) {
      return Invalid("partition field {} cannot hold {}, which is too far from 1970", field.name,
                     FormatTransformed(field.transform, values[i], {}));
    }
  }
  values_.push_back(std::move(values));
  return {};
}

Result<BatchPtr> GroupedByPartition(const BatchPtr& batch, std::vector<uint32_t>& partitions, size_t count) {
  constexpr size_t kRowsPerCacheLine = 8;
  if (count <= kRowsPerCacheLine || count * kRowsPerCacheLine > partitions.size()) return batch;
  size_t runs = 0;
  for (size_t row = 1; row < partitions.size(); ++row) runs += partitions[row] != partitions[row - 1] ? 1 : 0;
  if (runs * kRowsPerCacheLine < partitions.size()) return batch;

  std::vector<uint32_t> next(count + 1);
  for (const uint32_t partition : partitions) ++next[partition + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<RowRef> rows(partitions.size());
  std::vector<uint32_t> grouped(partitions.size());
  for (uint32_t row = 0; row < partitions.size(); ++row) {
    const uint32_t place = next[partitions[row]]++;
    rows[place].row = row;
    grouped[place] = partitions[row];
  }
  partitions = std::move(grouped);
  return BatchGatherer({&batch, 1}).Gather(rows);
}

}  // namespace bergy
