// How much of each column's statistics a table wants in its manifests.
#pragma once

#include <map>

#include "metadata/data_file.h"
#include "metadata/properties.h"
#include "metadata/table_metadata.h"

namespace bergy {

class MetricsModes {
 public:
  static Result<MetricsModes> Of(const TableMetadata& table);

  // Drops what is not wanted, and cuts bounds to length so that they still hold.
  void Apply(std::vector<ColumnMetrics>& metrics) const;

 private:
  struct Column {
    MetricsMode mode;
    TypeId type;
  };
  std::map<int, Column> columns_;
};

}  // namespace bergy
