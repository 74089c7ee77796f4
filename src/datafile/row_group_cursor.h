// The columns of a Parquet row group in step: flat ones from our own decoders, the others from Arrow's
// reader.
#pragma once

#include "datafile/file_reader.h"
#include "datafile/flat_decoder.h"

namespace bergy {

class RowGroupCursor {
 public:
  RowGroupCursor(RowRanges wanted, int64_t batch_rows)
      : wanted_(std::move(wanted)), batch_rows_(batch_rows) {}

  // The reader gives all the rows of the other columns.
  void SetOthers(ReaderPtr others) { others_ = std::move(others); }
  void AddOtherColumn() { columns_.emplace_back(); }
  // `wanted` are the same rows as the cursor's, counted as the decoder gives them.
  void AddFlatColumn(FlatDecoder decoder, RowRanges wanted) {
    columns_.emplace_back(std::move(decoder), std::move(wanted));
  }

  // Null at the end. May throw, as the Parquet library does.
  Result<BatchPtr> Next();

 private:
  struct Column {
    FlatDecoder decoder;  // Empty where Arrow reads the column.
    RowRanges wanted;
    int64_t next_row = 0;
  };
  Result<ArrayPtr> Decode(Column& column, int64_t rows) const;
  Result<BatchPtr> OthersAt(int64_t row);

  RowRanges wanted_;
  int64_t batch_rows_;
  size_t range_ = 0;
  int64_t rows_done_ = 0;  // Of that range.
  std::vector<Column> columns_;

  ReaderPtr others_;
  BatchPtr last_others_;
  int64_t others_end_ = 0;  // The row after that batch.
};

}  // namespace bergy
