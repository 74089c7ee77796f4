// Calling the library from Python: without the GIL, stopped by Ctrl-C, and with errors as exceptions.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bergy/bergy.h"
#include "python/shutdown.h"

namespace bergy::python {

namespace nb = nanobind;

using Cancel = std::shared_ptr<std::atomic<bool>>;
inline Cancel NewCancel() { return std::make_shared<std::atomic<bool>>(); }

// As the exception of bergy.errors for its kind, or as the KeyboardInterrupt behind it.
[[noreturn]] void Raise(const Error& error, bool was_interrupted = false);
// In a handler: raises `cause`, if there is one, in the place of the error that it led to.
[[noreturn]] void RaiseCause(const nb::python_error& error, const std::exception_ptr& cause);

template <typename T>
T OrRaise(Result<T> result) {
  if (!result) Raise(result.error());
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// Runs `work` on this thread without the GIL. Meanwhile Ctrl-C sets `cancel`, if it would raise
// KeyboardInterrupt here, and then the result is true.
bool RunReleased(std::atomic<bool>& cancel, const std::function<void()>& work);

// From any thread. It is shown when a call returns.
void QueueWarning(std::string_view message);
void ShowWarnings();

// `work` returns a Result, and touches no Python object without taking the GIL.
template <typename Work>
auto Call(const Cancel& cancel, const Work& work) {
  std::optional<decltype(work())> result;
  const bool was_interrupted = RunReleased(*cancel, [&] { result.emplace(work()); });
  ShowWarnings();
  if (!*result) Raise(result->error(), was_interrupted);
  return OrRaise(*std::move(result));
}

// The same on a Table or a Warehouse: calls `function` with a copy of it that Ctrl-C stops, and the
// arguments.
template <typename Handle, typename Function, typename... Arguments>
auto CallOn(const Handle& handle, const Function& function, const Arguments&... arguments) {
  const Cancel cancel = NewCancel();
  return Call(cancel, [&] { return std::invoke(function, handle.CancelledBy(cancel), arguments...); });
}

// Text from a table need not be UTF-8.
nb::object Text(std::string_view text);

// Names and values in turn.
inline nb::dict Dict() { return {}; }
template <typename Value, typename... More>
nb::dict Dict(const char* name, const Value& value, const More&... more) {
  const nb::dict dict = Dict(more...);
  dict[name] = value;
  return dict;
}

template <typename Items, typename Convert>
nb::list ListOf(const Items& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

}  // namespace bergy::python
