// The cells of a CSV file as values.
#pragma once

#include "columns/conform.h"
#include "load/csv_file.h"
#include "load/spelling.h"

namespace bergy {

// Safe to use from several threads at once.
class CsvColumns {
 public:
  // `reopen` gives the file's bytes once more, and is empty for a stream.
  CsvColumns(const CsvFile& file, const LoadOptions& options, std::span<const Field> table,
             std::function<Result<ByteStream>()> reopen, Context context);

  const arrow::Schema& schema() const { return *schema_; }

  // A cell of a column that has no type yet, as plain text. Empty if it means null.
  std::string_view ForGuess(int column, std::string_view cell, std::string& scratch) const;
  // The cells of a block as the table's plain columns.
  Result<BatchPtr> Convert(const arrow::RecordBatch& cells, std::span<const Field> table,
                           const ConformRules& rules) const;

 private:
  Result<ArrayPtr> Respell(const arrow::StringArray& cells, const std::string& name, const Field& field,
                           const ConformRules& rules) const;

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::string> null_texts_;
  SpellingPtr spelling_;
  Context context_;
  mutable std::atomic_flag has_told_of_zeros_;
};

}  // namespace bergy
