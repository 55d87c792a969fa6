// Passing between the interpreter and the library: the GIL, exceptions, Ctrl-C and the interpreter's exit.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <functional>
#include <optional>
#include <utility>

#include "flatrun/model.h"

namespace flatrun::python {

namespace nb = nanobind;

// Once, on import.
void attach_to_interpreter();

// `work` must touch Python objects only inside `with_gil`.
void without_gil(const std::function<void()>& work);

// The same for a run, which also ends when `cancel.is_set()` or a signal handler raises. `cancel` may be None.
void run_without_gil(std::optional<double> timeout, nb::handle cancel,
                     const std::function<void(const RunOptions&)>& work);

// For a callback from the library. A Python exception fails the library's call, and becomes the cause of its error.
void with_gil(const std::function<void()>& callback);

[[noreturn]] void sleep_until_exit();

// Calls Python code. An interpreter that is exiting ends a daemon thread by unwinding its stack, which would release
// our references without the GIL. So the thread sleeps instead, as it does by itself from Python 3.14.
template <class... Arguments>
nb::object call(nb::handle function, Arguments&&... arguments) try {
  return function(std::forward<Arguments>(arguments)...);
} catch (const abi::__forced_unwind&) {
  sleep_until_exit();
}

// A name from one of the package's Python modules.
nb::object imported(const char* module, const char* name);

}  // namespace flatrun::python
