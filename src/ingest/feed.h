// Where a source's thread hands records to the one that commits. It holds little, which is what pushes back.
#pragma once

#include <condition_variable>
#include <mutex>

#include "bergy/ingest.h"
#include "ingest/batch.h"

namespace bergy {

class Feed {
 public:
  Feed(const IngestOptions& options, Context context);

  // For a batch. The same again may wait behind it.
  int64_t most_memory() const { return most_memory_; }

  // For the source. It fails with kCancelled once no more is wanted.
  Status CheckWanted() const;
  // Takes the piece in any case, and then waits for room, calling `meanwhile` now and then.
  void Push(Piece piece, const std::function<void()>& meanwhile = [] {});
  Status Sleep(int64_t milliseconds) const;
  void Close(Status outcome);

  // For the committer. Adds to `batch` until that is due. False if the source has ended, and all is in it.
  Result<bool> Fill(Batch& batch);
  // Why it ended.
  Status outcome() const;
  bool is_stopping() const { return is_abandoned_ || (stop_ && *stop_); }
  bool is_abandoned() const { return is_abandoned_; }
  void Abandon() { is_abandoned_ = true; }

 private:
  bool IsFull(const Batch& batch) const {
    return batch.records() >= most_records_ || batch.memory() >= most_memory_;
  }

  int64_t most_records_;
  int64_t interval_ms_;
  int64_t most_memory_;
  std::shared_ptr<const std::atomic<bool>> stop_;
  Context context_;
  std::atomic<bool> is_abandoned_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Batch waiting_;
  std::optional<Status> outcome_;
};

}  // namespace bergy
