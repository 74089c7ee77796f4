// Writing one Parquet file.
#pragma once

#include <parquet/file_writer.h>

#include "datafile/parquet_layout.h"
#include "metadata/data_file.h"
#include "storage/storage.h"

namespace bergy {

// For one thread at a time.
class ParquetWriter {
 public:
  static Result<std::unique_ptr<ParquetWriter>> Open(std::unique_ptr<OutputFile> output,
                                                     std::shared_ptr<const ParquetLayout> layout);

  // Adds plain rows to the open row group, encoding columns on up to `threads` threads.
  Status Write(const arrow::RecordBatch& batch, int threads);
  // Writes the open row group out, and frees its memory.
  Status EndRowGroup();
  // The file's format, size, rows, split offsets, seal and whole metrics.
  Result<DataFile> Close();

  int64_t row_group_rows() const { return row_group_rows_; }
  // Estimates: of the open row group once it is written, of the memory that it takes, and of the file.
  int64_t row_group_bytes() const;
  int64_t memory() const;
  int64_t size() const;

 private:
  class Sink;

  template <typename Work>
  Status Guarded(const Work& work);

  std::shared_ptr<const ParquetLayout> layout_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
  parquet::RowGroupWriter* row_group_ = nullptr;
  int64_t row_group_rows_ = 0;
  std::vector<int64_t> nan_counts_;  // By leaf.
};

}  // namespace bergy
