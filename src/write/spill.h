// Rows set aside on disk while a write is short of memory.
#pragma once

#include <atomic>

#include "columns/batches.h"
#include "storage/descriptor.h"

namespace bergy {

// Where one stream's batches went: each is followed by the place of the next, so that however many
// there are, only this is kept in memory.
struct SpilledRun {
  int64_t offset = 0;
  int64_t length = 0;  // Of the first batch; 0 if there is none.
};

// A temporary file with no name. Safe to use from several threads at once.
class SpillFile {
 public:
  SpillFile(Descriptor file, std::shared_ptr<arrow::Schema> schema)
      : file_(std::move(file)), schema_(std::move(schema)) {}

  Result<SpilledRun> Write(BatchStream batches);
  // The stream must not outlive the file.
  BatchStream Read(SpilledRun run) const;

 private:
  Descriptor file_;
  std::shared_ptr<arrow::Schema> schema_;
  std::atomic<int64_t> size_ = 0;
};

}  // namespace bergy
