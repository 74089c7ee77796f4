// Columns' statistics, worked out from the rows themselves.
#pragma once

#include "columns/batches.h"
#include "metadata/data_file.h"

namespace bergy {

class MetricsCollector {
 public:
  explicit MetricsCollector(std::span<const Field> fields);

  // The batch has the fields' plain columns.
  Status Add(const arrow::RecordBatch& batch);
  // Of other rows of the same fields.
  void Add(const MetricsCollector& other);

  int64_t rows() const { return rows_; }
  // Counts and whole bounds, by field id. As in Java, there are none for what is in a list or map.
  std::vector<ColumnMetrics> Metrics() const;

 private:
  struct Column {
    int id;
    Type type;
    std::vector<int> positions;
    int64_t nulls = 0;
    int64_t nans = 0;
    std::optional<Value> lower;
    std::optional<Value> upper;

    void See(const Value& value);
  };

  std::vector<Column> columns_;
  int64_t rows_ = 0;
};

}  // namespace bergy
