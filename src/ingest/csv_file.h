// A CSV file as named columns of text.
#pragma once

#include "bergy/load.h"
#include "columns/batches.h"
#include "ingest/csv_records.h"

namespace bergy {

struct CsvBlock {
  BatchPtr cells;              // Strings, or nulls.
  std::vector<int64_t> lines;  // Of each row.
};

class CsvFile {
 public:
  // Reads up to the header, and works out the delimiter.
  static Result<CsvFile> Open(std::shared_ptr<InputFile> file, const LoadOptions& options);

  const std::vector<std::string>& names() const { return names_; }
  // In a column that does not hold text, a cell of only spaces or quotes is null too.
  void TreatBlankAsNull(size_t column) { blank_is_null_[column] = true; }

  // Nothing at the end.
  Result<std::optional<CsvBlock>> NextBlock();

  int64_t bytes_read() const { return records_.bytes_read(); }
  // A row of nothing but delimiters is a row of nulls, unless only such rows follow: spreadsheets leave
  // those behind. At the end, this says how many there were of each, or nothing if there were none.
  std::string EmptyRowsNote() const;

 private:
  explicit CsvFile(CsvRecords records) : records_(std::move(records)) {}

  Status ChooseDelimiter(const std::string& given);
  Status ReadHeader();
  Result<bool> NextRow();
  Status CheckWidth() const;
  bool IsNull(size_t column) const;

  CsvRecords records_;
  char delimiter_ = ',';
  std::vector<std::string> null_texts_;
  std::vector<std::string> names_;
  std::vector<bool> blank_is_null_;
  int64_t header_line_ = 0;
  CsvRecord record_;
  std::vector<int64_t> empty_lines_;  // Of the empty rows since the last that was not.
  int64_t null_rows_ = 0;
};

}  // namespace bergy
