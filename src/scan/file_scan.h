// Reading one data file as a scan wants it.
#pragma once

#include "datafile/projection.h"
#include "scan/planner.h"

namespace bergy {

// A file is read in splits, by where its row groups start, so that threads can share a large one
// without anyone opening it first. Safe to use from several threads at once. Errors name the file.
class FileScan : public std::enable_shared_from_this<FileScan> {
 public:
  FileScan(std::shared_ptr<const ScanSpec> spec, ScanTask task);

  int split_count() const { return split_count_; }
  const DataFile& file() const { return task_.file; }
  // Those that reading it opens first.
  std::vector<SizedFile> FilesToPrefetch() const;
  void Keep(Prefetched early) { early_ = std::move(early); }

  struct RowGroupPart {
    int row_group = 0;
    std::optional<RowRanges> rows;  // Nothing: all.
  };
  // What of the split may hold a match. What is skipped is added to `summary`.
  Result<std::vector<RowGroupPart>> RowGroupsToRead(int split, PlanSummary& summary);
  // The spec's columns of the rows that are not deleted. Opens the file only if it needs something from it.
  Result<BatchStream> Read(int split, PlanSummary& summary);

 private:
  bool must_filter() const { return !spec_->raw && !task_.all_match; }
  Result<std::shared_ptr<const FileReader>> File();
  // The stream holds these rows, or all, of a row group that begins at `first_row`.
  BatchStream Finished(BatchStream projected, int64_t first_row,
                       const std::optional<RowRanges>& rows = std::nullopt);
  Result<BatchPtr> Finish(const BatchPtr& projected, int64_t first_row) const;
  ArrayPtr WithInherited(const Field& field, const ArrayPtr& stored, int64_t first_row) const;
  // Nothing if that is all of them.
  Result<std::optional<std::vector<RowRef>>> WantedRows(const arrow::RecordBatch& projected,
                                                        int64_t first_row) const;

  // One of the task's two sets of deletes.
  struct Deleter {
    size_t first_key = 0;  // Where the projection has the keys of its equality deletes.
    Once<Positions> positions;
  };
  Result<std::vector<RowRef>> RowsLeftBy(const FileDeletes& deletes, const Deleter& deleter,
                                         const arrow::RecordBatch& projected, int64_t first_row) const;

  std::shared_ptr<const ScanSpec> spec_;
  ScanTask task_;
  // The spec's columns, then any that only the filter needs, then the keys of each equality delete.
  Projection projection_;
  Deleter deleter_;
  Deleter later_deleter_;
  bool needs_file_;
  int split_count_ = 1;
  Prefetched early_;
  Once<std::shared_ptr<const FileReader>> file_;
};

}  // namespace bergy
