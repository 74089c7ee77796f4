// For a query that wants only the least and greatest values of its columns, and the count of its rows: the
// files whose manifest entries say those exactly, and which therefore need not be opened.
#pragma once

#include <mutex>

#include "columns/batches.h"
#include "scan/scan_task.h"

namespace bergy {

// Safe to use from several threads at once.
class FoldedFiles {
 public:
  // The spec's tasks must have the metrics of its columns.
  FoldedFiles(const ScanSpec& spec, bool keeps_count)
      : table_(spec.table), columns_(spec.columns), keeps_count_(keeps_count), extremes_(columns_.size()) {}

  // False if the file has to be read.
  bool Add(const ScanTask& task);

  // Rows with the same least and greatest values as those files: as many as they have if the count is kept,
  // and else at most two. An empty function after the first call.
  BatchStream TakeStandIns();

  int64_t files() const;
  // How many fewer the stand-ins are than the files' rows.
  int64_t rows_left_out() const;

 private:
  struct Extremes {
    Value least;  // Both are null if every value is.
    Value greatest;
  };
  std::optional<Extremes> ExtremesIn(const DataFile& file, const Field& column) const;
  int64_t stand_ins() const { return keeps_count_ ? rows_ : std::min<int64_t>(rows_, 2); }

  std::shared_ptr<const TableMetadata> table_;
  std::vector<Field> columns_;
  bool keeps_count_;

  mutable std::mutex mutex_;
  std::vector<Extremes> extremes_;
  int64_t files_ = 0;
  int64_t rows_ = 0;
  bool is_taken_ = false;
};

}  // namespace bergy
