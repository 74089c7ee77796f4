// Rows set aside on disk while a write is short of memory.
#pragma once

#include <deque>
#include <mutex>

#include "columns/batches.h"
#include "storage/descriptor.h"

namespace bergy {

// Where one stream's batches went: each is followed by the place of the next, so that however many
// there are, only this is kept in memory.
struct SpilledRun {
  struct Place {
    int64_t offset = 0;
    int64_t length = 0;  // 0 if there is no batch.
  };

  const Descriptor* file = nullptr;
  Place first;
};

// Temporary files with no names. Safe to use from several threads at once.
class Spill {
 public:
  // An empty folder means the system's.
  Spill(std::string folder, std::shared_ptr<arrow::Schema> schema)
      : folder_(std::move(folder)), schema_(std::move(schema)) {}

  Result<SpilledRun> Write(BatchStream batches);
  // The stream must not outlive this.
  BatchStream Read(SpilledRun run) const;

 private:
  struct File {
    Descriptor descriptor;
    int64_t size = 0;
    bool is_busy = false;
  };

  // The kernel lets one thread at a time write to a file, so each takes its own.
  Result<File*> TakeFile();

  std::string folder_;
  std::shared_ptr<arrow::Schema> schema_;
  std::mutex mutex_;
  std::deque<File> files_;
};

}  // namespace bergy
