// One step that adds and removes rows. Every way of changing a table's rows goes through here.
#pragma once

#include "commit/edit_builder.h"
#include "scan/table_scan.h"
#include "table/state.h"

namespace bergy {

struct Changed {
  RowCounts rows;
  int64_t data_files = 0;  // That were added.
};

// Only deletes of a spec with no fields reach every partition and every other spec, so this adds one.
Status PrepareForEqualityDeletes(Transaction& transaction);

// Is told what goes, then given what comes, and turns both into files as the table's properties say. For one
// thread at a time.
class RowChange {
 public:
  // `kind` is "delete", "update" or "merge", as in write.KIND.mode; or "append", which removes nothing.
  static Result<std::unique_ptr<RowChange>> Start(Transaction& transaction, std::string kind);

  // The branch as the transaction has it, with no columns and no filter.
  const ScanSpec& scan() const { return scan_; }
  // Whether updated rows keep their ids.
  bool has_lineage() const {
    return HasRowLineage(scan_.table->format_version) && kind_ != "append" && !edit_.edit().removes_all;
  }

  // What the change is worked out from. All rows that it removes must be in the region.
  ReadSet& read() { return read_; }
  // Whatever the table's isolation level.
  void RequireSerializable() { is_always_serializable_ = true; }
  // Whatever the table's mode, unless its format has no deletes.
  void RequireDeletes() { is_always_merge_on_read_ = true; }
  Properties& summary() { return edit_.edit().summary; }

  Status RemoveAll();
  // Removes the files of the region for which `is_whole` holds, without reading them.
  Status RemoveFiles(const Filter& region, const std::function<bool(const ScanTask&)>& is_whole);
  // For the scan that looks for more.
  TaskChoice WithoutRemovedFiles() const;
  // False if the row was removed already.
  bool RemoveRow(std::string_view path, int64_t position);
  // By equality deletes, each of which counts as a row. `keys` are the columns that KeyColumns gives for the
  // ids. PrepareForEqualityDeletes must come before Start.
  Status RemoveKeys(const std::vector<int>& ids, BatchStream keys);

  // One that was written apart, and stays if the change fails.
  Status AddFile(DataFile file);

  // `rows` are the table's plain columns, perhaps followed by the `_row_id` that each keeps. Reading them may
  // remove more rows. Adds the step to the transaction, unless nothing changed.
  Result<Changed> Finish(BatchStream rows);

 private:
  RowChange(Transaction& transaction, std::string kind, ScanSpec scan);
  Result<int64_t> CountRows(TaskChoice choice) const;
  void RemoveFile(const ScanTask& task);
  Result<std::vector<ScanTask>> TouchedTasks();
  Result<BatchStream> SurvivingRows();
  Status WriteDeletes();
  Result<BatchPtr> WithLineage(const arrow::RecordBatch& rows) const;
  Status SealReadSet();

  Transaction& transaction_;
  std::string kind_;
  ScanSpec scan_;
  Ledger written_;
  EditBuilder edit_;
  ReadSet read_;
  bool is_always_serializable_ = false;
  bool is_always_merge_on_read_ = false;
  Changed changed_;
  std::map<std::string, std::shared_ptr<Positions>, std::less<>> positions_;  // By data file.
};

}  // namespace bergy
