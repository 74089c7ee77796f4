// Deletes that name rows by the values of some columns.
#pragma once

#include <ranges>
#include "base/once.h"
#include "columns/gather.h"
#include "columns/row_keys.h"
#include "scan/key_table.h"
#include "scan/scan_spec.h"

namespace bergy {

// Keys never delete rows of their own commit. Both are data sequence numbers.
inline bool KeysReach(int64_t deleted_at, int64_t written_at) { return deleted_at > written_at; }

// What to read for a delete file's keys: a top-level column for each. It may be nested, or have been dropped
// since. `then` is the schema of the snapshot that has the file, if that is known.
Result<std::vector<Field>> EqualityKeyColumns(std::span<const int64_t> key_ids, const TableMetadata& table,
                                              const Schema* then = nullptr);

// All the delete files of one partition that have the same key columns. They become one table from a key
// to the last commit that deleted it, so a row costs one lookup however many files there are.
class EqualityDeletes {
 public:
  static Result<std::shared_ptr<EqualityDeletes>> Make(const std::vector<int64_t>& key_ids,
                                                       const ScanSpec& spec,
                                                       std::shared_ptr<KeyTableSpace> space);
  void Add(DataFile file, int64_t sequence_number);

  // What follows is safe to call from several threads at once, when all files have been added.
  int64_t newest_sequence_number() const { return newest_; }
  // Those that apply to a data file with this sequence number.
  auto FilesReaching(int64_t written_at) const {
    return files_ | std::views::filter([=](const auto& file) { return KeysReach(file.second, written_at); }) |
           std::views::keys;
  }
  // Each with its sequence number.
  const std::vector<std::pair<DataFile, int64_t>>& files() const { return files_; }
  // The top-level columns that hold the keys.
  const std::vector<Field>& columns() const { return columns_; }

  // `keys` has those columns, plain, of a data file with this sequence number.
  Status RemoveDeleted(std::vector<RowRef>& rows, const arrow::RecordBatch& keys, int64_t sequence_number,
                       const ScanSpec& spec) const;

 private:
  Result<KeyTable> Load(const ScanSpec& spec) const;
  Status LoadFile(const DataFile& file, int64_t sequence_number, const ScanSpec& spec, KeyTable& table) const;

  std::vector<int64_t> key_ids_;
  std::vector<Field> columns_;
  RowKeys keys_;
  std::vector<std::pair<DataFile, int64_t>> files_;
  int64_t newest_ = 0;
  std::shared_ptr<KeyTableSpace> space_;
  Once<KeyTable> table_;
};

}  // namespace bergy
