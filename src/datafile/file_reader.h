// An open data or delete file, in any of the three formats.
#pragma once

#include "columns/batches.h"
#include "expr/expr.h"
#include "metadata/data_file.h"
#include "schema/name_mapping.h"
#include "storage/storage.h"

namespace bergy {

// A part that can be read by itself: Parquet's row group, ORC's stripe, or a whole Avro file.
struct RowGroup {
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t first_row = 0;
  std::optional<int64_t> rows;
};

// Counted from the start of a row group.
struct RowRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};
using RowRanges = std::vector<RowRange>;  // In order, and apart.

enum class Pruning : uint8_t { kMustRead, kByBounds, kByBloomFilter };

// Safe to use from several threads at once, but for Identify and ExpectRows. Errors do not name the file.
class FileReader : public std::enable_shared_from_this<FileReader> {
 public:
  virtual ~FileReader() = default;

  // The top-level columns, with their field ids.
  const arrow::Schema& schema() const { return *schema_; }
  bool has_field_ids() const;
  const std::vector<RowGroup>& row_groups() const { return row_groups_; }

  // Gives ids to the columns that have only names. `fields` are those that the file will be read as.
  virtual Status Identify(const NameMapping& mapping, std::span<const Field> fields);

  // A file with fewer rows than its manifest says is an error, now or when its end is read.
  Status ExpectRows(int64_t rows);

  virtual Result<Pruning> Prune(const Filter& /*filter*/, int /*row_group*/) const {
    return Pruning::kMustRead;
  }
  // Nothing if that may be any of the row group's.
  virtual Result<std::optional<RowRanges>> RowsThatMayMatch(const Filter& /*filter*/,
                                                            int /*row_group*/) const {
    return std::nullopt;
  }
  // The given top-level columns, which must be in order. Flat ones may come in a compact form.
  virtual Result<BatchStream> ReadRowGroup(int row_group, const std::vector<int>& columns) const = 0;
  // The same for the rows that RowsThatMayMatch gave. No batch spans two ranges.
  virtual Result<BatchStream> ReadRanges(int /*row_group*/, const std::vector<int>& /*columns*/,
                                         const RowRanges& /*rows*/) const {
    return Internal("this format has no index of rows");
  }
  // All the columns, for a load. A time that is finer than the schema says is an error, and is not cut.
  virtual Result<BatchStream> ReadExactly(int row_group) const {
    return ReadRowGroup(row_group, AllColumns());
  }

  // The row count and the whole metrics of the columns in `fields`, if they are known without reading rows.
  virtual Result<std::optional<DataFile>> Describe(std::span<const Field> /*fields*/) const {
    return std::nullopt;
  }

 protected:
  std::vector<int> AllColumns() const;
  // Of all the row groups, if they say.
  std::optional<int64_t> RowCount() const;
  Status CheckRowCount(int64_t rows) const;
  void SetSchema(std::shared_ptr<arrow::Schema> schema) { schema_ = std::move(schema); }
  void AddRowGroup(const RowGroup& row_group) { row_groups_.push_back(row_group); }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<RowGroup> row_groups_;
  int64_t expected_rows_ = 0;
};

// `format` is "parquet", "orc" or "avro", in any case. What is read is checked against the seal.
// `memory_limit` is the most that a small page or block may inflate to.
Result<std::shared_ptr<FileReader>> OpenFileReader(std::shared_ptr<InputFile> input, std::string_view format,
                                                   const std::optional<FileSeal>& seal, int64_t memory_limit);

// By its first bytes, as a manifest names it: "PARQUET".
Result<std::string> FormatOfFile(const InputFile& input);

// As in FileSeal::footer, of a data or delete file as it is now.
Result<uint64_t> ChecksumOfFooter(const InputFile& input, const DataFile& file);

}  // namespace bergy
