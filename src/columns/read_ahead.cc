#include "columns/read_ahead.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace bergy {
namespace {

class Prefetcher {
 public:
  Prefetcher(StreamSource streams, Context context)
      : streams_(std::move(streams)),
        context_(std::move(context)),
        most_bytes_(context_.WorkingMemory() / 8),
        usual_bytes_(std::min<int64_t>(most_bytes_, context_.threads * (int64_t{32} << 20U))) {}

  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  ~Prefetcher() {
    Change([&] { stopping_ = true; });
  }

  Result<BatchPtr> Next() {
    while (std::ssize(workers_) < context_.ThreadsWithin(kBytesPerReader))
      workers_.emplace_back([this] { Work(); });
    std::unique_lock lock(mutex_);
    while (true) {
      TRY(context_.CheckCancelled());
      const auto has_news = [&] { return slots_.empty() ? exhausted_ : slots_.front().has_news(); };
      is_starved_ = !has_news();
      if (is_starved_) changed_.notify_all();
      changed_.wait(lock, has_news);
      is_starved_ = false;
      if (slots_.empty()) return nullptr;
      Slot& slot = slots_.front();
      changed_.notify_all();
      if (!slot.batches.empty()) {
        BatchPtr batch = std::move(slot.batches.front());
        slot.batches.pop_front();
        bytes_ -= BytesOf(*batch);
        return batch;
      }
      TRY(slot.outcome);
      slots_.pop_front();
    }
  }

 private:
  // A reader's pages, dictionaries and the batch in its hands.
  static constexpr int64_t kBytesPerReader = int64_t{64} << 20U;
  static constexpr size_t kMostSlots = 1024;

  // What one stream has given so far.
  struct Slot {
    std::deque<BatchPtr> batches;
    bool finished = false;
    Status outcome;

    bool has_news() const { return finished || !batches.empty(); }
  };

  // A stream may be far longer than the usual share. Going further ahead pays only if the caller has to wait.
  bool HasRoom() const { return bytes_ < (is_starved_ ? most_bytes_ : usual_bytes_); }

  template <typename Edit>
  void Change(const Edit& edit) {
    const std::scoped_lock lock(mutex_);
    edit();
    changed_.notify_all();
  }

  void Work() {
    while (true) {
      std::unique_lock turn(source_mutex_);
      Slot* slot = NewSlot();
      if (slot == nullptr) return;
      Result<BatchStream> stream = Catching(ErrorKind::kInternal, streams_);
      if (!stream || !*stream) Change([&] { exhausted_ = true; });
      turn.unlock();
      Status outcome = stream ? Catching(ErrorKind::kInternal, [&] { return Fill(*slot, *stream); })
                              : Failure(stream.error());
      Change([&] {
        exhausted_ |= !outcome;
        slot->outcome = std::move(outcome);
        slot->finished = true;
      });
    }
  }

  Slot* NewSlot() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || exhausted_ || (slots_.size() < kMostSlots && HasRoom()); });
    return stopping_ || exhausted_ ? nullptr : &slots_.emplace_back();
  }

  Status Fill(Slot& slot, BatchStream& stream) {
    while (BatchPtr batch = stream ? TRY(stream()) : nullptr) {
      std::unique_lock lock(mutex_);
      bytes_ += BytesOf(*batch);
      slot.batches.push_back(std::move(batch));
      changed_.notify_all();
      // The stream that is being waited for may go on even when later ones have filled the budget.
      changed_.wait(lock, [&] {
        return stopping_ || HasRoom() || (&slot == &slots_.front() && slot.batches.size() < 2);
      });
      if (stopping_) break;
    }
    return {};
  }

  StreamSource streams_;
  std::mutex source_mutex_;
  Context context_;
  int64_t most_bytes_;
  int64_t usual_bytes_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Slot> slots_;
  int64_t bytes_ = 0;
  bool is_starved_ = false;
  bool exhausted_ = false;
  bool stopping_ = false;

  std::vector<std::jthread> workers_;  // Last, so that they end before what they use.
};

}  // namespace

BatchStream ReadAhead(StreamSource streams, const Context& context) {
  if (context.threads == 1) return Concatenated(std::move(streams));
  return
      [prefetcher = std::make_unique<Prefetcher>(std::move(streams), context)] { return prefetcher->Next(); };
}

}  // namespace bergy
