// CSV text cut into records and cells, each known by its line.
//
// Arrow's parser is not used: it cannot name a line once a cell spans two, and it takes a quote that is
// never closed for one long cell, which would swallow rows without a word.
#pragma once

#include <string>
#include <vector>

#include "ingest/text_input.h"

namespace bergy {

// The longest record of CSV or JSON. Past it, a quote or a bracket has surely been left open.
inline constexpr size_t kMaxRecordBytes = 256 << 20;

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
};

class CsvRecords {
 public:
  explicit CsvRecords(TextInput input) : input_(std::move(input)) {}

  // The text ahead, as much as is at hand.
  Result<std::string_view> Peek();
  Status SkipLine();
  // False at the end. Lines end in LF, CRLF or CR.
  Result<bool> Next(char delimiter, CsvRecord& record);

  int64_t bytes_read() const { return input_.bytes_read(); }

 private:
  Status ReadMore();
  // The record's length, or nothing if more text is needed to tell.
  Result<std::optional<size_t>> Parse(std::string_view text, char delimiter, CsvRecord& record) const;

  TextInput input_;
  std::string buffer_;
  size_t position_ = 0;
  bool at_end_ = false;
  int64_t line_ = 1;
};

}  // namespace bergy
