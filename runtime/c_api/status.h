// Exceptions on the C++ side, statuses on the C side.
#pragma once

#include <span>
#include <string_view>

#include "flatrun/c_api.h"
#include "graph/base/check.h"

namespace flatrun::c_api {

// For the exception being handled.
flatrun_status* current_status();

template <class Work>
flatrun_status* guarded(const Work& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return current_status();
  }
}

// Takes the status that a callback returned, and throws unless it is a success.
void throw_failure(flatrun_status* status);

template <class T>
T* not_null(T* pointer, std::string_view what) {
  require(pointer != nullptr, "{} is NULL", what);
  return pointer;
}

template <class T>
std::span<T> list(T* first, std::size_t count, std::string_view what) {
  return {count == 0 ? first : not_null(first, what), count};
}

}  // namespace flatrun::c_api
