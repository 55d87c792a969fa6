#include "graph/base/check.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <filesystem>
#include <new>
#include <stdexcept>

namespace flatrun {
namespace {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::kOutOfMemory, "out of memory"};
  } catch (const std::length_error&) {
    return {ErrorKind::kOutOfMemory, "out of memory"};
  } catch (const std::filesystem::filesystem_error& error) {
    return {ErrorKind::kIo, text("cannot open: {}", error.code().message())};
  } catch (const std::exception& error) {
    return {ErrorKind::kInternal, error.what()};
  } catch (const abi::__forced_unwind&) {
    throw;  // the host is ending this thread
  } catch (...) {
    return {ErrorKind::kInternal, "an exception that is not a std::exception"};
  }
}

// The start says where an error is, and the end says why.
std::string without_middle(const std::string& message) {
  constexpr std::size_t kMostBytes = 2000;
  constexpr std::size_t kKeptAtEachEnd = 900;
  if (message.size() <= kMostBytes) return message;
  const auto is_inside_character = [&](std::size_t at) { return (message[at] & 0xC0) == 0x80; };  // of UTF-8
  std::size_t head_end = kKeptAtEachEnd;
  std::size_t tail_start = message.size() - kKeptAtEachEnd;
  while (head_end > 0 && is_inside_character(head_end)) --head_end;
  while (tail_start < message.size() && is_inside_character(tail_start)) ++tail_start;
  return message.substr(0, head_end) + " ... " + message.substr(tail_start);
}

}  // namespace

void detail::throw_error(ErrorKind kind, const std::string& message) { throw Error(kind, without_middle(message)); }

std::string detail::format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

void rethrow_in(std::string_view where) {
  const Error error = current_error();
  if (where.empty()) fail(error.kind(), "{}", error.what());
  fail(error.kind(), "{}: {}", where, error.what());
}

void rethrow_in_file(std::string_view path) {
  const Error error = current_error();
  fail(error.kind() == ErrorKind::kInvalidArgument ? ErrorKind::kInvalidFile : error.kind(), "{}: {}", path,
       error.what());
}

}  // namespace flatrun
