#include "ingest/resumed_file.h"

namespace bergy {

Result<bool> ResumedFile::EnsureRecords() {
  while (!records_ || next_ == records_->size()) {
    records_ = TRY(stream_.next());
    next_ = 0;
    if (!records_) return false;
  }
  return true;
}

Result<ResumedFile::Start> ResumedFile::PassOver(const Cursor& cursor,
                                                 const std::function<Status()>& goes_on) {
  while (cursor_.records < cursor.records && TRY(EnsureRecords())) {
    TRY(goes_on());
    while (cursor_.records < cursor.records && next_ < records_->size())
      cursor_.Pass(records_->HashOf(next_++));
    if (cursor_.first != cursor.first) return Start::kOtherFile;
  }
  if (cursor_ == cursor) return Start::kSame;
  return cursor_.records == 0 ? Start::kOtherFile : Start::kChanged;
}

Result<std::optional<Piece>> ResumedFile::Next() {
  if (!TRY(EnsureRecords())) return std::nullopt;
  const RecordRange range{next_, records_->size()};
  const Cursor before = cursor_;
  while (next_ < range.end) cursor_.Pass(records_->HashOf(next_++));
  return Piece{records_, range,
               [records = records_, range, before, after = cursor_](Position& position, int64_t end) {
                 Cursor cursor = end == range.end ? after : before;
                 for (int64_t i = range.begin; i < end && end < range.end; ++i)
                   cursor.Pass(records->HashOf(i));
                 position.SetCursor(cursor);
               }};
}

}  // namespace bergy
