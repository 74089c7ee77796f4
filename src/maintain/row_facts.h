// What is true of a file's rows, by reading them all.
#pragma once

#include <set>
#include "columns/row_keys.h"
#include "datafile/file_reader.h"
#include "datafile/metrics_collector.h"
#include "scan/scan_spec.h"

namespace bergy {

struct RowFacts {
  MetricsCollector metrics;
  std::set<int> null_columns;  // The required ones with a null in them.
  // A row's partition, if one is in another than the file's. Fields that cannot be worked out are as the file
  // has them.
  std::optional<PartitionValues> stray_partition;
  bool is_in_order = true;  // That which the file claims.
  std::optional<std::string> first_key;
  std::string last_key;
  std::vector<RowGroup> row_groups;
};

// Row groups are shared among the spec's threads.
Result<RowFacts> ReadRowFacts(const ScanSpec& spec, const DataFile& file, const Schema& schema,
                              bool are_zeros_equal = false);

}  // namespace bergy
