// CSV text cut into records and cells, each known by its line.
//
// Arrow's parser is not used: it cannot name a line once a cell spans two, and it takes a quote that is
// never closed for one long cell, which would swallow rows without a word.
#pragma once

#include <string>
#include <vector>

#include "load/record_limits.h"
#include "load/text_input.h"

namespace bergy {

struct CsvRecord {
  struct Cell {
    size_t end = 0;  // In `text`.
    bool quoted = false;
  };

  int64_t line = 0;
  std::string text;
  std::vector<Cell> cells;

  std::string_view operator[](size_t cell) const {
    const size_t start = cell == 0 ? 0 : cells[cell - 1].end;
    return std::string_view(text).substr(start, cells[cell].end - start);
  }
  // A quoted empty cell is something.
  bool IsBlank() const;
  // As a line of CSV.
  std::string Joined(char delimiter) const;
};

// Reads the record that `text` starts with. Returns its length, or nothing if more text is needed to tell.
// Within quotes, `escape` makes a quote or another `escape` plain text. A doubled quote always is.
// A record with over `most_cells` fails, and `record` then has one more than that.
Result<std::optional<size_t>> ParseCsvRecord(std::string_view text, char delimiter, bool at_end,
                                             CsvRecord& record, char escape = '"',
                                             size_t most_cells = kMostCsvCells);

class CsvRecords {
 public:
  CsvRecords(TextInput input, int64_t longest_record, size_t most_cells, char escape)
      : input_(std::move(input)), longest_record_(longest_record), most_cells_(most_cells), escape_(escape) {}

  // The text ahead: all that is at hand, and a whole line if there is one.
  Result<std::string_view> Peek();
  Status SkipLine();
  // False at the end, or without `reads_on` at the end of the text at hand. Lines end in LF, CRLF or CR.
  Result<bool> Next(char delimiter, CsvRecord& record, bool reads_on = true);

  // `is_cut` is asked at the end of the text. If it says so, a record that no line break ends is not given,
  // and is left for TakeRest.
  void AskAtEnd(std::function<bool()> is_cut) { is_cut_ = std::move(is_cut); }
  std::string TakeRest();

  const TextInput& input() const { return input_; }
  char escape() const { return escape_; }
  int64_t line() const { return line_; }

 private:
  Status ReadMore();

  TextInput input_;
  int64_t longest_record_;
  size_t most_cells_;
  char escape_;
  std::function<bool()> is_cut_;
  std::string buffer_;
  size_t position_ = 0;
  bool at_end_ = false;
  int64_t line_ = 1;
};

}  // namespace bergy
