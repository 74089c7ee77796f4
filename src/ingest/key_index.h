// Finds the rows that have some keys, and reads each data file's keys only once for that.
//
// It knows files, which never change, and not the table: which files and rows are live is asked of each
// snapshot anew. So no writer, compaction or rollback can make it wrong.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "columns/key_columns.h"
#include "ingest/sorted_runs.h"
#include "scan/table_scan.h"

namespace bergy {

// Of batches that start with the key's columns.
Result<std::vector<KeyHash>> HashKeys(const KeyColumns& key, const arrow::RecordBatch& batch);

// For one thread at a time.
class KeyIndex {
 public:
  KeyIndex(KeyColumns key, const Context& context);
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;
  ~KeyIndex() = default;

  const KeyColumns& key() const { return key_; }

  // `row_id` is -1 if the row has none that is sure to be live.
  using Visitor = std::function<void(size_t key, const std::string& path, int64_t position, int64_t row_id)>;
  // Visits the live rows of the scan's snapshot that have one of the keys, which must be sorted. The scan's
  // filter must keep those rows.
  Status Find(ScanSpec scan, std::span<const KeyHash> keys, const Visitor& visit);

 private:
  struct KnownFile {
    uint32_t number = 0;
    int64_t rows = 0;
  };

  Status LearnFiles(const ScanSpec& scan);
  Status Learn(ScanSpec scan, std::vector<ScanTask> tasks);
  Status ForgetGoneFiles(ScanSpec scan);

  KeyColumns key_;
  std::unordered_map<uint64_t, KnownFile> files_;  // By a hash of what identifies each.
  std::unordered_set<uint32_t> numbers_;           // Theirs.
  uint32_t next_number_ = 0;
  size_t files_after_forgetting_ = 0;
  SortedRuns places_;
};

}  // namespace bergy
