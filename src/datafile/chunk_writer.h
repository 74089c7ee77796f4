// Encoding one leaf column of one Parquet row group.
#pragma once

#include <parquet/bloom_filter.h>
#include <parquet/column_writer.h>
#include <parquet/metadata.h>

#include "datafile/parquet_layout.h"

namespace bergy {

// Holds the chunk until it is closed. For one thread at a time. May throw, as the Parquet library does.
class ChunkWriter {
 public:
  virtual ~ChunkWriter() = default;

  // Takes its column from plain rows. Returns how many NaNs it wrote.
  virtual Result<int64_t> Write(const arrow::RecordBatch& batch) = 0;
  // After the last rows: does what can be done beside other chunks.
  virtual Status Finish() { return {}; }
  // After that: writes the chunk to the file, and returns its size before compression.
  virtual Result<int64_t> Close() = 0;

  // Estimates: of the chunk if it were closed now, and of the memory that it takes.
  virtual int64_t size() const = 0;
  virtual int64_t memory() const = 0;
};

// What the writer of a chunk is given. All of it must outlive the writer.
struct ChunkOutlet {
  const ParquetLayout& layout;
  const FieldPath& leaf;
  parquet::ColumnChunkMetaDataBuilder& metadata;
  parquet::BloomFilter* bloom_filter;  // May be null.
  // A buffered one keeps its pages until it is closed. Any other writes them to the file at once.
  std::function<std::unique_ptr<parquet::PageWriter>(bool is_buffered)> open_pages;
};

// Top-level numbers and strings, about three times as fast as the Parquet library. Null for other columns.
std::unique_ptr<ChunkWriter> MakeFlatChunkWriter(const ChunkOutlet& outlet);
// Any column, through the library.
std::unique_ptr<ChunkWriter> MakeShreddingChunkWriter(const ChunkOutlet& outlet);

}  // namespace bergy
