// What a snapshot's manifests say of each partition.
#pragma once

#include <array>
#include "scan/scan_spec.h"

namespace bergy {

struct PartitionTotals {
  PartitionValues partition;  // As from InAllSpecs.
  int spec_id = 0;
  int64_t data_bytes = 0;
  std::array<int64_t, 3> records{};  // By FileContent.
  std::array<int64_t, 3> files{};
  int64_t deletion_vectors = 0;  // Among those files.
  const Snapshot* last_update = nullptr;
};

// In order. Equal values under two specs are one partition, unless `by_spec`.
Result<std::vector<PartitionTotals>> TotalsByPartition(const ScanSpec& spec, bool by_spec = false);

}  // namespace bergy
