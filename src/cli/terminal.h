// The command's side of the terminal: output, messages, progress and Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string_view>

#include "bergy/options.h"
#include "bergy/result.h"

namespace bergy::cli {

// Safe to use from several threads at once.
class Terminal {
 public:
  // Results, to standard output.
  Status Print(std::string_view text);
  // A line for people, to standard error.
  void Say(std::string_view line);

  // Draws a bar on standard error if that is a terminal, once the work has taken a moment.
  void ShowProgress(const Progress& progress);
  // Takes the bar away, and starts that moment anew.
  void EndProgress();

  // Whether the reader of standard output has gone, as `head` does.
  bool output_closed() const { return output_closed_; }

 private:
  using Clock = std::chrono::steady_clock;

  void EraseBar();

  std::mutex mutex_;
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(300);
  bool bar_shown_ = false;
  bool has_total_ = false;  // A bar says more than a bare count, so once there is one, counts are left out.
  std::atomic<bool> output_closed_ = false;
};

// From now on Ctrl-C and SIGTERM set the returned flag. If it is set already, they end the process at once.
std::shared_ptr<std::atomic<bool>> CancelOnSignals();

}  // namespace bergy::cli
