// One partition's rows into files of the target size.
#pragma once

#include <atomic>

#include "datafile/file_writer.h"
#include "datafile/metrics_modes.h"
#include "storage/ledger.h"
#include "write/file_paths.h"

namespace bergy {

// Told which file and position some rows went to, with their last column. Called from several threads at
// once.
using RowPlaced =
    std::function<Status(const std::string& path, int64_t first_position, const arrow::Array& labels)>;

// What all the partitions of one write share. Safe to use from several threads at once.
class FileFactory {
 public:
  // The table and the ledger must outlive the factory. `sample` is as for WritersFor.
  static Result<std::unique_ptr<FileFactory>> Make(const TableMetadata& table, Ledger& ledger,
                                                   const BatchPtr& sample, RowPlaced on_rows);

 private:
  friend class PartitionWriter;

  FileFactory(const TableMetadata& table, Ledger& ledger, std::unique_ptr<FilePaths> paths)
      : table_(table), ledger_(ledger), paths_(std::move(paths)) {}
  const TableMetadata& table_;
  Ledger& ledger_;
  std::unique_ptr<FilePaths> paths_;
  std::string format_;
  FileWriterMaker make_writer_;
  MetricsModes metrics_;
  int64_t target_bytes_ = 0;
  RowPlaced on_rows_;
};

// For one thread at a time.
class PartitionWriter {
 public:
  PartitionWriter(FileFactory& factory, PartitionValues partition)
      : factory_(factory), partition_(std::move(partition)) {}

  // A row group is ended early rather than take more than `memory_limit`.
  Status Write(const arrow::RecordBatch& batch, int threads, int64_t memory_limit);
  Status FreeMemory() { return file_ ? file_->FreeMemory() : Status(); }
  int64_t memory() const { return file_ ? file_->memory() : 0; }
  Result<std::vector<DataFile>> Finish();

 private:
  Status CloseFile();

  FileFactory& factory_;
  PartitionValues partition_;
  std::unique_ptr<FileWriter> file_;
  std::string path_;
  int64_t rows_in_file_ = 0;
  std::vector<DataFile> finished_;
};

}  // namespace bergy
