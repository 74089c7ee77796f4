#include "datafile/row_group_cursor.h"

namespace bergy {

Result<BatchPtr> RowGroupCursor::Next() {
  if (range_ == wanted_.size()) return nullptr;
  int64_t rows = std::min(batch_rows_, wanted_[range_].size() - rows_done_);
  BatchPtr others;
  if (others_) {
    others = TRY(OthersAt(wanted_[range_].begin + rows_done_));
    rows = std::min(rows, others->num_rows());
    if (rows < others->num_rows()) others = others->Slice(0, rows);
  }
  std::vector<ArrayPtr> arrays;
  int next_other = 0;
  for (Column& column : columns_)
    arrays.push_back(column.decoder ? TRY(Decode(column, rows)) : others->column(next_other++));
  rows_done_ += rows;
  if (rows_done_ == wanted_[range_].size()) {
    ++range_;
    rows_done_ = 0;
  }
  return MakeBatch(rows, std::move(arrays));
}

Result<ArrayPtr> RowGroupCursor::Decode(Column& column, int64_t rows) const {
  const int64_t first = column.wanted[range_].begin + rows_done_;
  while (column.next_row < first)
    column.next_row += TRY(column.decoder(std::min(batch_rows_, first - column.next_row)))->length();
  column.next_row += rows;
  return column.decoder(rows);
}

// From that row to the end of its batch.
Result<BatchPtr> RowGroupCursor::OthersAt(int64_t row) {
  while (others_end_ <= row) {
    last_others_ = TRY(FromArrow(others_->Next()));
    if (!last_others_) return Corrupt("a column and its row group differ in length");
    others_end_ += last_others_->num_rows();
  }
  const int64_t skipped = row - (others_end_ - last_others_->num_rows());
  return skipped == 0 ? last_others_ : last_others_->Slice(skipped);
}

}  // namespace bergy
