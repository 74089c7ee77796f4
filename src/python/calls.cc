#include "python/calls.h"

#include <array>
#include <csignal>
#include <mutex>
#include <thread>

namespace bergy::python {
namespace {

// Python's handler only notes a signal for later, so ours goes in front of it for the length of a call. Calls
// nest, as when an append reads a scan.
class InterruptScope {
 public:
  explicit InterruptScope(std::atomic<bool>& cancel) : cancel_(cancel), outer_(innermost) {
    innermost = this;
    if (outer_ != nullptr) return;
    sigaction(SIGINT, nullptr, &before);
    struct sigaction ours = before;
    ours.sa_sigaction = OnInterrupt;
    ours.sa_flags |= SA_SIGINFO;  // NOLINT(*-signed-bitwise)
    sigaction(SIGINT, &ours, nullptr);
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

  ~InterruptScope() {
    struct sigaction now = {};
    if (outer_ == nullptr && sigaction(SIGINT, nullptr, &now) == 0 && now.sa_sigaction == OnInterrupt)
      sigaction(SIGINT, &before, nullptr);
    innermost = outer_;
    while (handlers_running > 0) std::this_thread::yield();  // On another thread, and looking at this.
    cancel_ = false;
  }

  bool was_interrupted() const { return interrupts != interrupts_before_; }

 private:
  static void OnInterrupt(int number, siginfo_t* info, void* context) {
    ++handlers_running;
    ++interrupts;
    for (const InterruptScope* scope = innermost; scope != nullptr; scope = scope->outer_)
      scope->cancel_ = true;
    if ((static_cast<unsigned>(before.sa_flags) & SA_SIGINFO) != 0) {
      before.sa_sigaction(number, info, context);
    } else if (before.sa_handler != SIG_DFL && before.sa_handler != SIG_IGN) {
      before.sa_handler(number);
    }
    --handlers_running;
  }

  static inline std::atomic<const InterruptScope*> innermost;
  static inline std::atomic<int> handlers_running;
  static inline std::atomic<unsigned> interrupts;
  static inline struct sigaction before;

  std::atomic<bool>& cancel_;
  const InterruptScope* outer_;
  unsigned interrupts_before_ = interrupts;
};

// A program with a handler of its own may want the call to finish.
bool IsInterruptible() {
  if (gettid() != getpid()) return false;
  const nb::module_ signals = nb::module_::import_("_signal");
  return signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"));
}

struct Warnings {
  std::mutex mutex;
  std::vector<std::string> messages;
};

// Never destroyed, since a scan's threads may outlive the interpreter.
Warnings& QueuedWarnings() {
  static Warnings& warnings = *new Warnings;
  return warnings;
}

}  // namespace

nb::object Text(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  nb::object decoded = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  if (!decoded.is_valid()) throw nb::python_error();
  return decoded;
}

void Raise(const Error& error, bool was_interrupted) {
  // In the order of ErrorKind.
  constexpr std::array kClasses = {
      "ValidationError", "NotFoundError", "AlreadyExistsError",    "UnsupportedError",
      "CorruptError",    "StorageError",  "CommitFailedException", "CommitStateUnknownException",
      "CancelledError",  "InternalError", "ForbiddenError"};
  // Another library may have turned the KeyboardInterrupt into an error of its own.
  if (PyErr_CheckSignals() == 0 && was_interrupted) PyErr_SetNone(PyExc_KeyboardInterrupt);
  // That a commit may have landed matters more.
  if (PyErr_Occurred() != nullptr && error.kind != ErrorKind::kCommitUnknown) throw nb::python_error();
  PyErr_Clear();
  const nb::object type =
      nb::module_::import_("bergy.errors").attr(kClasses.at(static_cast<size_t>(error.kind)));
  PyErr_SetObject(type.ptr(), Text(error.message).ptr());
  throw nb::python_error();
}

void RaiseCause(const nb::python_error& error, const std::exception_ptr& cause) {
  std::rethrow_exception(cause && !error.matches(PyExc_KeyboardInterrupt) ? cause : std::current_exception());
}

bool RunReleased(std::atomic<bool>& cancel, const std::function<void()>& work) {
  std::optional<InterruptScope> scope;
  if (IsInterruptible()) scope.emplace(cancel);
  const std::shared_ptr<void> under_way = WorkUnderWay();
  std::exception_ptr thrown;
  PyThreadState* thread = PyEval_SaveThread();
  try {
    work();
  } catch (const std::exception&) {
    thrown = std::current_exception();
  }
  OrHangAtExit([&] { PyEval_RestoreThread(thread); });
  if (thrown) std::rethrow_exception(thrown);
  return scope && scope->was_interrupted();
}

void QueueWarning(std::string_view message) {
  constexpr size_t kMostKept = 100;
  Warnings& warnings = QueuedWarnings();
  const std::scoped_lock lock(warnings.mutex);
  if (warnings.messages.size() < kMostKept) warnings.messages.emplace_back(message);
}

void ShowWarnings() {
  std::unique_lock lock(QueuedWarnings().mutex);
  const std::vector<std::string> messages = std::exchange(QueuedWarnings().messages, {});
  lock.unlock();
  // Logged, since Python's warnings can be made to raise, and a commit that landed would seem to have failed.
  for (const std::string& message : messages)
    nb::module_::import_("logging").attr("getLogger")("bergy").attr("warning")("%s", Text(message));
}

}  // namespace bergy::python
