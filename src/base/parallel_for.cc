// ParallelFor.
#include <algorithm>
#include <mutex>
#include <thread>

#include "base/context.h"

namespace bergy {

Status ParallelFor(size_t count, int threads, const std::function<Status(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  Status outcome;
  const auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) {
      Status status = Catching(ErrorKind::kInternal, [&] { return work(index); });
      if (status) continue;
      next = count;
      const std::scoped_lock lock(mutex);
      if (outcome) outcome = std::move(status);
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < std::min<size_t>(count, threads); ++i) helpers.emplace_back(drain);
    drain();
  }
  return outcome;
}

}  // namespace bergy
