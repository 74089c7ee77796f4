// Letting a program end while its daemon threads, or streams that it never finished, are still at work.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

namespace bergy::python {

// For whatever may wait for the GIL. During shutdown Python ends such a thread by unwinding it, which in C++
// would abort the process.
template <typename Wait>
auto OrHangAtExit(const Wait& wait) {
  try {
    return wait();
  } catch (abi::__forced_unwind&) {
    while (true) pause();
  }
}

class GilTaken {
 public:
  GilTaken() = default;
  GilTaken(const GilTaken&) = delete;
  GilTaken& operator=(const GilTaken&) = delete;
  ~GilTaken() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = OrHangAtExit(PyGILState_Ensure);
};

// If a result still lives when Python has finished, the process ends without the destructors of statics,
// which running threads would trip over.
std::shared_ptr<void> WorkUnderWay();

// A forked child leaves it be: it would wait for threads that it lacks, or delete its parent's files.
template <typename T>
std::shared_ptr<T> OwnedByThisProcess(T value) {
  return {new T(std::move(value)), [owner = getpid(), work = WorkUnderWay()](const T* owned) {
            if (getpid() == owner) delete owned;
          }};
}

}  // namespace bergy::python
