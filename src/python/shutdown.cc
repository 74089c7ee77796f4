#include "python/shutdown.h"

#include <cstdio>
#include <cstdlib>

namespace bergy::python {
namespace {

const std::shared_ptr<void>& WorkToken();

void EndEarlyIfAtWork(int status, void*) {
  if (WorkToken().use_count() == 1) return;
  std::ignore = std::fflush(nullptr);
  _exit(status);
}

const std::shared_ptr<void>& WorkToken() {
  static const std::shared_ptr<void>* const token = [] {
    Py_AtExit([] { on_exit(EndEarlyIfAtWork, nullptr); });  // The last to be registered runs first.
    return new std::shared_ptr<void>(std::make_shared<char>());
  }();
  return *token;
}

}  // namespace

std::shared_ptr<void> WorkUnderWay() { return WorkToken(); }

}  // namespace bergy::python
