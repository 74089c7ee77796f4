#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <format>
#include <system_error>

namespace bergy::cli {
namespace {

// A signal handler can reach nothing else.
std::atomic<bool> cancelled = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void OnSignal(int number) {
  if (!cancelled.exchange(true)) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

bool WriteAll(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(fd, text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

}  // namespace

Status Terminal::Print(std::string_view text) {
  if (text.empty()) return {};
  const std::scoped_lock lock(mutex_);
  if (isatty(STDOUT_FILENO) != 0) {
    EraseBar();
    next_draw_ = Clock::now() + std::chrono::seconds(1);
  }
  if (WriteAll(STDOUT_FILENO, text)) return {};
  output_closed_ = errno == EPIPE;
  return std::unexpected(
      Error{ErrorKind::kIo, "cannot write to standard output: " + std::generic_category().message(errno)});
}

void Terminal::Say(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  EraseBar();
  WriteAll(STDERR_FILENO, std::string(line) + '\n');
}

void Terminal::ShowProgress(const Progress& progress) {
  constexpr int64_t kWidth = 30;
  const std::scoped_lock lock(mutex_);
  has_total_ |= progress.total > 0;
  if (Clock::now() < next_draw_ || (has_total_ && progress.total <= 0) || isatty(STDERR_FILENO) == 0) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(100);
  if (!has_total_) {
    bar_shown_ = WriteAll(STDERR_FILENO, std::format("\r{:<14}{}\x1B[K", progress.stage, progress.done));
    return;
  }
  const int64_t percent = std::clamp<int64_t>(progress.done * 100 / progress.total, 0, 100);
  const std::string bar(percent * kWidth / 100, '#');
  bar_shown_ = WriteAll(STDERR_FILENO,
                        std::format("\r{:<14}[{:<{}}] {:3}%\x1B[K", progress.stage, bar, kWidth, percent));
}

void Terminal::EndProgress() {
  const std::scoped_lock lock(mutex_);
  EraseBar();
  has_total_ = false;
  next_draw_ = Clock::now() + std::chrono::milliseconds(300);
}

void Terminal::EraseBar() {
  if (bar_shown_) WriteAll(STDERR_FILENO, "\r\x1B[K");
  bar_shown_ = false;
}

std::shared_ptr<std::atomic<bool>> CancelOnSignals() {
  struct sigaction action{};
  action.sa_handler = OnSignal;  // Without SA_RESTART, so that a wait for input ends.
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // These become errors, so that a write can clean up after itself.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  return {std::shared_ptr<void>(), &cancelled};
}

}  // namespace bergy::cli
