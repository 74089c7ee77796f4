// Writing one Parquet file.
#pragma once

#include <parquet/file_writer.h>

#include "datafile/file_writer.h"
#include "datafile/parquet_layout.h"

namespace bergy {

class ParquetWriter final : public FileWriter {
 public:
  static Result<std::unique_ptr<FileWriter>> Open(std::unique_ptr<OutputFile> output,
                                                  std::shared_ptr<const ParquetLayout> layout);

  Status Write(const arrow::RecordBatch& batch, int threads) override;
  Status FreeMemory() override;
  Result<DataFile> Close() override;
  int64_t memory() const override;
  int64_t size() const override;

 private:
  class Sink;

  template <typename Work>
  Status Guarded(const Work& work);
  Status AddToRowGroup(const arrow::RecordBatch& batch, int threads);
  // An estimate of the open row group once it is written.
  int64_t row_group_bytes() const;

  std::shared_ptr<const ParquetLayout> layout_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<parquet::ParquetFileWriter> writer_;
  parquet::RowGroupWriter* row_group_ = nullptr;
  int64_t row_group_rows_ = 0;
  std::vector<int64_t> nan_counts_;  // By leaf.
  // Each leaf with the time that it has taken so far.
  std::vector<std::pair<int64_t, size_t>> efforts_;
};

}  // namespace bergy
