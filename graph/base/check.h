// Formatting, and failing with a formatted message.
#pragma once

#include <fmt/base.h>

#include <string>
#include <string_view>
#include <utility>

#include "flatrun/error.h"
#include "flatrun/tensor.h"

namespace flatrun {
namespace detail {

template <class T>
const T& printable(const T& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the caller's expression
}
inline std::string_view printable(DType dtype) { return to_string(dtype); }
inline std::string printable(const Shape& shape) { return to_string(shape); }
inline std::string printable(const TensorType& type) { return to_string(type); }

template <class... Args>
using Pattern = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

[[noreturn]] void throw_error(ErrorKind kind, const std::string& message);

template <class... Args>
std::string format_printable(fmt::string_view pattern, const Args&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

// fmt::format that also takes a DType, Shape or TensorType, without fmt/format.h's compile time.
template <class... Args>
std::string text(detail::Pattern<Args...> pattern, const Args&... args) {
  return detail::format_printable(pattern.get(), detail::printable(args)...);
}

// Names and values from a model can be any length, so a message of over 2,000 bytes has its middle cut out.
template <class... Args>
[[noreturn, gnu::cold]] void fail(ErrorKind kind, detail::Pattern<Args...> pattern, const Args&... args) {
  detail::throw_error(kind, text<Args...>(pattern, args...));
}

// For what the caller or the graph asks for.
template <class... Args>
void require(bool ok, detail::Pattern<Args...> pattern, const Args&... args) {
  if (!ok) fail<Args...>(ErrorKind::kInvalidArgument, pattern, args...);
}

// For what a file contains.
template <class... Args>
void require_intact(bool ok, detail::Pattern<Args...> pattern, const Args&... args) {
  if (!ok) fail<Args...>(ErrorKind::kInvalidFile, pattern, args...);
}

// For what is valid but not implemented.
template <class... Args>
void require_supported(bool ok, detail::Pattern<Args...> pattern, const Args&... args) {
  if (!ok) fail<Args...>(ErrorKind::kUnsupported, pattern, args...);
}

// Throws the exception being handled as an Error whose message starts with `where`. Call it from a catch block.
[[noreturn]] void rethrow_in(std::string_view where);

// The same, for a reader: a value that cannot work is the file's fault.
[[noreturn]] void rethrow_in_file(std::string_view path);

}  // namespace flatrun
