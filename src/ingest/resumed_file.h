// A file's records from a cursor on.
#pragma once

#include "ingest/batch.h"
#include "ingest/file_records.h"

namespace bergy {

class ResumedFile {
 public:
  explicit ResumedFile(RecordStream stream) : stream_(std::move(stream)) {}

  enum class Start : uint8_t { kSame, kChanged, kOtherFile };
  // Reads the records before the cursor, and says whether they are those that it was taken after.
  Result<Start> PassOver(const Cursor& cursor, const std::function<Status()>& goes_on);

  // Its `advance` sets the position's cursor. Nothing at the end.
  Result<std::optional<Piece>> Next();
  const Cursor& cursor() const { return cursor_; }
  int64_t bytes_read() const { return stream_.bytes_read(); }

 private:
  // False at the end.
  Result<bool> EnsureRecords();

  RecordStream stream_;
  FileRecordsPtr records_;
  int64_t next_ = 0;  // Among those.
  Cursor cursor_;
};

}  // namespace bergy
