#include "ingest/feed.h"

#include <thread>

namespace bergy {
namespace {

// A flag that a signal sets wakes nobody.
constexpr int64_t kLongestWaitMs = 50;

}  // namespace

Feed::Feed(const IngestOptions& options, Context context)
    : most_records_(options.batch_rows),
      interval_ms_(options.interval_ms),
      most_memory_(std::min<int64_t>(context.WorkingMemory() / 12, 128 << 20)),
      stop_(options.stop),
      context_(std::move(context)) {}

Status Feed::CheckWanted() const { return is_stopping() ? Cancelled("stopped") : context_.CheckCancelled(); }

void Feed::Push(Piece piece, const std::function<void()>& meanwhile) {
  // Each piece becomes arrays of its own.
  constexpr int64_t kMemoryOfAnyPiece = 4096;
  if (piece.range.size() > 0) piece.memory = piece.records->memory() + kMemoryOfAnyPiece;
  std::unique_lock lock(mutex_);
  waiting_.Add(std::move(piece));
  changed_.notify_all();
  while (IsFull(waiting_) && CheckWanted()) {
    changed_.wait_for(lock, std::chrono::milliseconds(kLongestWaitMs));
    meanwhile();
  }
}

Status Feed::Sleep(int64_t milliseconds) const {
  for (int64_t left = milliseconds; left > 0 && CheckWanted(); left -= kLongestWaitMs)
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(left, kLongestWaitMs)));
  return CheckWanted();
}

void Feed::Close(Status outcome) {
  const std::scoped_lock lock(mutex_);
  outcome_ = FailedWith(outcome, ErrorKind::kCancelled) && is_stopping() ? Status() : std::move(outcome);
  changed_.notify_all();
}

Result<bool> Feed::Fill(Batch& batch) {
  std::unique_lock lock(mutex_);
  while (true) {
    TRY(context_.CheckCancelled());
    while (!waiting_.pieces().empty() && (!IsFull(batch) || is_stopping())) {
      batch.Add(waiting_.TakeFirstPiece());
      changed_.notify_all();
    }
    if (outcome_ && waiting_.pieces().empty()) return false;
    const std::optional<int64_t> since_ms = batch.waiting_since_ms();
    const int64_t left_ms = since_ms ? *since_ms + interval_ms_ - NowMillis() : kLongestWaitMs;
    if (!is_stopping() && (IsFull(batch) || left_ms <= 0)) return true;
    changed_.wait_for(lock, std::chrono::milliseconds(std::clamp<int64_t>(left_ms, 1, kLongestWaitMs)));
  }
}

Status Feed::outcome() const {
  const std::scoped_lock lock(mutex_);
  return outcome_.value_or(Status());
}

}  // namespace bergy
