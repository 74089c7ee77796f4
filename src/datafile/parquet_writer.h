// Writing one Parquet file.
#pragma once

#include <parquet/bloom_filter_writer.h>
#include <parquet/page_index.h>

#include "datafile/chunk_writer.h"
#include "datafile/file_writer.h"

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
  void BeginRowGroup();
  Status AddToRowGroup(const arrow::RecordBatch& batch, int threads);
  Status ForEachChunk(int64_t rows, const std::function<Status(size_t leaf)>& work);
  // An estimate of the open row group once it is written.
  int64_t row_group_bytes() const;
  std::unique_ptr<parquet::FileMetaData> WriteIndexes();

  std::shared_ptr<const ParquetLayout> layout_;
  std::shared_ptr<Sink> sink_;
  parquet::SchemaDescriptor schema_;
  std::unique_ptr<parquet::FileMetaDataBuilder> footer_;
  std::unique_ptr<parquet::PageIndexBuilder> page_index_;
  std::unique_ptr<parquet::BloomFilterBuilder> bloom_filters_;

  // The open row group, if there is one.
  parquet::RowGroupMetaDataBuilder* row_group_ = nullptr;
  std::vector<std::unique_ptr<ChunkWriter>> chunks_;
  int64_t row_group_rows_ = 0;

  int threads_ = 1;                  // That the last write could use.
  std::vector<int64_t> nan_counts_;  // By leaf.
  // Each leaf with the time that it has taken so far.
  std::vector<std::pair<int64_t, size_t>> efforts_;
};

}  // namespace bergy
