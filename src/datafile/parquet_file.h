// An open Parquet file: a table's data file, or one that is being loaded.
#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include "datafile/file_reader.h"

namespace bergy {

// A file begins and ends with one of them.
inline constexpr std::string_view kParquetMagic = "PAR1";
inline constexpr std::string_view kEncryptedParquetMagic = "PARE";

class ParquetFile final : public FileReader {
 public:
  // Checks the footer against the seal, if there is one.
  static Result<std::shared_ptr<ParquetFile>> Open(std::shared_ptr<InputFile> input,
                                                   const std::optional<FileSeal>& seal, int64_t memory_limit);

  const parquet::FileMetaData& metadata() const { return *metadata_; }
  const InputFile& input() const { return *input_; }
  std::optional<int> LeafWithId(int field_id) const;

  Status Identify(const NameMapping& mapping, std::span<const Field> fields) override;
  Result<Pruning> Prune(const Filter& filter, int row_group) const override;
  Result<std::optional<RowRanges>> RowsThatMayMatch(const Filter& filter, int row_group) const override;
  Result<BatchStream> ReadRowGroup(int row_group, const std::vector<int>& columns) const override;
  Result<BatchStream> ReadRanges(int row_group, const std::vector<int>& columns,
                                 const RowRanges& rows) const override;
  Result<BatchStream> ReadExactly(int row_group) const override;
  Result<std::optional<DataFile>> Describe(std::span<const Field> fields) const override;

  // Null if that leaf column has none.
  Result<std::unique_ptr<parquet::BloomFilter>> ReadBloomFilter(int row_group, int leaf) const;

 private:
  Status Initialize(std::shared_ptr<InputFile> input, const std::optional<FileSeal>& seal);
  Status ReadSchema();
  // INT96 timestamps are read as microseconds, unless Identify learns otherwise. Fails if that would cut one.
  Status CheckInt96IsMicros(int row_group) const;
  parquet::ArrowReaderProperties ArrowProperties() const;
  Result<ReaderPtr> ReadThroughArrow(int row_group, const std::vector<int>& columns,
                                     int64_t batch_rows) const;
  int64_t BatchRows(int row_group, const std::vector<int>& columns) const;

  std::shared_ptr<InputFile> input_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  parquet::arrow::SchemaManifest manifest_;
  std::vector<int> leaf_ids_;  // The field id of each leaf column, or -1.
  int64_t memory_limit_ = 0;
  bool int96_as_nanos_ = false;
};

// Where a row group's first page is.
int64_t StartOf(const parquet::RowGroupMetaData& row_group);

// As in FileSeal::footer.
Result<uint64_t> ChecksumOfParquetFooter(const InputFile& input);

}  // namespace bergy
