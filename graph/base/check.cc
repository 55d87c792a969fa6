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

}  // namespace

std::string detail::format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

void rethrow_in(std::string_view where) {
  const Error error = current_error();
  if (where.empty()) throw Error(error);
  fail(error.kind(), "{}: {}", where, error.what());
}

void rethrow_in_file(std::string_view path) {
  const Error error = current_error();
  fail(error.kind() == ErrorKind::kInvalidArgument ? ErrorKind::kInvalidFile : error.kind(), "{}: {}", path,
       error.what());
}

}  // namespace flatrun
