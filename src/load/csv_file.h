// CSV text as named columns of text.
#pragma once

#include "bergy/load.h"
#include "columns/batches.h"
#include "load/csv_footer.h"
#include "load/csv_records.h"

namespace bergy {

struct CsvBlock {
  BatchPtr cells;                // Strings, or nulls. An empty string was quoted.
  std::vector<int64_t> lines;    // Of each row.
  std::vector<uint64_t> hashes;  // Of each row as it was written, whatever is taken for null.
  // A record after these that is no row of the file. What follows it can be read.
  struct Fault {
    std::string message;
    int64_t line = 0;
    std::string text;
  };
  std::optional<Fault> fault;
};

// For a load, which unlike a stream cannot go on after a fault.
Failure FailureOfLoad(const CsvBlock::Fault& fault);

class CsvFile {
 public:
  // Reads up to the header, and works out the delimiter. `columns` are those of the table, if it exists.
  static Result<CsvFile> Open(ByteStream bytes, const LoadOptions& options, std::span<const Field> columns,
                              const Context& context);

  const std::vector<std::string>& names() const { return names_; }
  char delimiter() const { return delimiter_; }
  const TextInput& input() const { return records_.input(); }

  // Does not wait for more rows than are at hand. Nothing at the end.
  Result<std::optional<CsvBlock>> NextBlock();
  // If `is_cut` says so at the end of the text, a last record that no line break ends is a fault.
  void AskAtEnd(std::function<bool()> is_cut) { records_.AskAtEnd(std::move(is_cut)); }

  // "UTF-8, delimiter ';', header on line 3".
  std::string Describe() const;
  // What was guessed or left out since the last call.
  std::vector<std::string> TakeWarnings();

 private:
  explicit CsvFile(CsvRecords records) : records_(std::move(records)) {}

  Status ChooseDelimiter(const std::string& given);
  Status NextFilled();
  Result<bool> NextAboveFooter(bool reads_on);
  Result<bool> NextStartsWithValue();
  Status ReadHeader();
  Status CheckIsHeader(bool doubts_all, std::span<const Field> columns) const;
  bool RepeatsHeader() const;
  bool IsLeftOut();
  Status CheckRecord() const;
  std::optional<CsvBlock::Fault> TakeCutRecord();
  bool IsNull(size_t place) const;

  CsvRecords records_;
  char delimiter_ = ',';
  std::vector<std::string> null_texts_;
  bool keeps_empty_rows_ = false;
  std::vector<std::string> names_;
  std::vector<size_t> places_;  // Of each among the cells. Those between must be empty.
  int64_t header_line_ = 0;
  CsvRecord record_;
  CsvFooter footer_;

  std::vector<std::string> warnings_;
  int64_t empty_rows_ = 0;
  bool has_told_encoding_ = false;
  bool has_told_of_headers_ = false;
};

}  // namespace bergy
