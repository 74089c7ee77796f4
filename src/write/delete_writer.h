// Positions of deleted rows into position delete files, or in format 3 into deletion vectors.
#pragma once

#include "datafile/file_writer.h"
#include "datafile/positions.h"
#include "datafile/puffin.h"
#include "schema/format_versions.h"
#include "schema/sort_key.h"
#include "storage/ledger.h"
#include "write/file_paths.h"

namespace bergy {

// Whether new position deletes are vectors, of which each hides all the earlier ones of its data file.
inline bool WritesVectors(const TableMetadata& table) { return HasDeletionVectors(table.format_version); }
// Else a position delete file is about a whole partition.
Result<bool> WritesDeletesPerFile(const TableMetadata& table);

// For one thread at a time.
class DeleteWriter {
 public:
  // The table and the ledger must outlive the writer.
  static Result<DeleteWriter> Make(const TableMetadata& table, Ledger& ledger);

  // If so, what is added for a data file must include its earlier deletes, and takes the place of those that
  // are about it alone.
  bool replaces_earlier() const { return writes_vectors_ || is_per_file_; }

  // Data files must come in this order.
  static std::pair<std::string, std::string> OrderOf(const DataFile& data) {
    return {PartitionKey(data.spec_id, data.partition), data.path};
  }
  Status Add(const DataFile& data, Positions positions);
  Result<std::vector<DataFile>> Finish() &&;

 private:
  DeleteWriter(Ledger& ledger, std::unique_ptr<FilePaths> paths)
      : ledger_(ledger), paths_(std::move(paths)) {}
  Status AddVector(const DataFile& data, Positions positions);
  Status AddRows(const DataFile& data, const Positions& positions);
  Status ClosePuffin();
  Status CloseRows();

  Ledger& ledger_;
  std::unique_ptr<FilePaths> paths_;
  bool writes_vectors_ = false;
  bool is_per_file_ = true;
  int64_t target_bytes_ = 0;
  std::string format_;
  FileWriterMaker make_writer_;

  PuffinWriter puffin_;
  std::unique_ptr<FileWriter> rows_;
  std::vector<DataFile> open_;  // What the open file will be in the manifest.
  std::vector<DataFile> finished_;
};

// The table's properties with its write.delete.* settings in the place of those for data files.
Properties DeleteFileProperties(const Properties& properties);

}  // namespace bergy
