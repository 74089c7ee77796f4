#include "base/patience.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/world.h"

namespace bergy {

Status BackOff(int tries, const Context& context, int64_t asked_ms) {
  constexpr int64_t kStepMs = 50;
  const int64_t least_ms = kStepMs << std::min(tries - 1, 6);
  // Jitter keeps the requests that were refused together from coming back together.
  for (int64_t left = std::max(least_ms, asked_ms) + (RandomPositive() % least_ms); left > 0;
       left -= kStepMs) {
    TRY(context.CheckCancelled());
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(left, kStepMs)));
  }
  return {};
}

std::jthread WarnIfSlow(const Context& context, std::string place) {
  if (!context.on_warning) return {};
  return std::jthread([&context, place = std::move(place)](const std::stop_token& answered) {
    constexpr int kSlowSeconds = 5;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (std::condition_variable_any().wait_for(lock, answered, std::chrono::seconds(kSlowSeconds),
                                               [&] { return answered.stop_requested(); }))
      return;
    // Nobody on this thread could take an exception of the caller's handler.
    std::ignore = Catching(ErrorKind::kInternal, [&] {
      context.Warn(std::format("still waiting for {} after {} s", place, kSlowSeconds));
      return Status();
    });
  });
}

}  // namespace bergy
