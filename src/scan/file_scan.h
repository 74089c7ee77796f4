// Reading one data file as a scan wants it.
#pragma once

#include <mutex>

#include "columns/batches.h"
#include "scan/planner.h"

namespace bergy {

class ParquetFile;

// A file is read in splits, by where its row groups start, so that threads can share a large one
// without anyone opening it first. Safe to use from several threads at once. Errors name the file.
class FileScan : public std::enable_shared_from_this<FileScan> {
 public:
  FileScan(std::shared_ptr<const ScanSpec> spec, ScanTask task);

  int split_count() const { return split_count_; }
  // The split's row groups that may hold a match. What is skipped is added to `summary`.
  Result<std::vector<int>> RowGroupsToRead(int split, PlanSummary& summary);
  // The spec's columns. Opens the file only if it needs something from it.
  Result<BatchStream> Read(int split, PlanSummary& summary);

 private:
  bool must_filter() const { return !spec_->raw && !task_.all_match; }
  Result<std::shared_ptr<const ParquetFile>> File();
  Result<BatchStream> ReadRowGroup(int row_group);
  // `stored` holds the file's `columns`, and `sources` says which of those is each field's, or -1.
  Result<BatchPtr> Assemble(const arrow::RecordBatch& stored, const std::vector<int>& columns,
                            const std::vector<int>& sources, int64_t first_row) const;
  Result<ArrayPtr> ColumnNotInFile(const Field& field, int64_t first_row, int64_t rows) const;

  std::shared_ptr<const ScanSpec> spec_;
  ScanTask task_;
  std::vector<Field> fields_;  // The spec's columns, then any that only the filter needs.
  bool needs_file_;
  int split_count_ = 1;

  std::mutex mutex_;
  std::shared_ptr<const ParquetFile> file_;
};

}  // namespace bergy
