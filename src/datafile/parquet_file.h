// An open Parquet file: a table's data file, or one that is being loaded.
#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include "columns/batches.h"
#include "metadata/data_file.h"
#include "storage/storage.h"

namespace bergy {

// Safe to use from several threads at once. Errors do not name the file.
class ParquetFile : public std::enable_shared_from_this<ParquetFile> {
 public:
  // Checks the footer against the seal, if there is one.
  static Result<std::shared_ptr<ParquetFile>> Open(std::shared_ptr<InputFile> input,
                                                   const std::optional<FileSeal>& seal);

  const parquet::FileMetaData& metadata() const { return *metadata_; }
  // The top-level columns, with their field ids.
  const arrow::Schema& schema() const { return *schema_; }

  // The given top-level columns of a row group. Flat ones may come in a compact form.
  Result<BatchStream> ReadRowGroup(int row_group, const std::vector<int>& columns) const;
  // INT96 timestamps are read as microseconds. Fails if that would cut one.
  Status CheckInt96IsMicros(int row_group) const;
  // Null if that leaf column has none.
  Result<std::unique_ptr<parquet::BloomFilter>> ReadBloomFilter(int row_group, int leaf) const;

 private:
  Status Initialize(std::shared_ptr<InputFile> input, const std::optional<FileSeal>& seal);
  std::unique_ptr<parquet::ParquetFileReader> NewReader() const;
  Result<ReaderPtr> ReadThroughArrow(int row_group, const std::vector<int>& columns,
                                     int64_t batch_rows) const;
  int64_t BatchRows(int row_group, const std::vector<int>& columns) const;

  std::shared_ptr<arrow::io::RandomAccessFile> source_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  parquet::arrow::SchemaManifest manifest_;
  std::shared_ptr<arrow::Schema> schema_;
};

// Where a row group's first page is.
int64_t StartOf(const parquet::RowGroupMetaData& row_group);

// The footer at the end of these bytes, with its length and magic, or nothing if they hold only a part.
std::optional<std::string_view> FooterIn(std::string_view tail);

}  // namespace bergy
