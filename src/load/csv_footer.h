// The last rows read from a CSV file, held back because they are its footer if no more come.
#pragma once

#include <deque>

#include "load/csv_records.h"

namespace bergy {

class CsvFooter {
 public:
  CsvFooter() = default;
  CsvFooter(int64_t rows, int64_t most_bytes) : rows_(rows), most_bytes_(most_bytes) {}

  // Whether rows must pass through it: there is a footer, and the file has not ended.
  bool is_awaited() const { return rows_ > 0; }
  // An empty row is no part of the footer, and only waits for its turn.
  Status Hold(const CsvRecord& record);
  // The next row that is known to be no part of the footer, if there is one.
  bool Release(CsvRecord& record);
  // At the end of the file. Drops the footer, and says for a warning what it was.
  Result<std::string> Drop(char delimiter);

 private:
  int64_t rows_ = 0;
  int64_t most_bytes_ = 0;
  std::deque<CsvRecord> held_;
  int64_t filled_rows_ = 0;  // Of those held.
  int64_t bytes_ = 0;
};

}  // namespace bergy
