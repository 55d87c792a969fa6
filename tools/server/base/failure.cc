#include "tools/server/base/failure.h"

#include <fmt/format.h>

#include <cstdio>
#include <new>

#include "flatrun/error.h"
#include "tools/cli/terminal.h"
#include "tools/io/utf8.h"

namespace flatrun::server {
namespace {

// Even when each byte is escaped, gRPC's 8 KiB for a status hold this.
constexpr std::size_t kLongestMessage = 800;

Cause cause_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kIo:
    case ErrorKind::kInvalidFile:
    case ErrorKind::kUnsupported:
    case ErrorKind::kInvalidArgument:
      return Cause::kBadRequest;
    case ErrorKind::kOutOfMemory:
      return Cause::kTooLarge;
    case ErrorKind::kTimeout:
      return Cause::kTimeout;
    case ErrorKind::kCancelled:
      return Cause::kCancelled;
    default:
      return Cause::kInternal;
  }
}

}  // namespace

Failure::Failure(Cause cause, std::string_view message)
    : cause_(cause), message_(io::as_utf8(cli::abridged(message, kLongestMessage))) {
  if (cause == Cause::kInternal) log(message_);
}

Failure::Failure(Cause cause, fmt::string_view pattern, fmt::format_args arguments)
    : Failure(cause, fmt::vformat(pattern, arguments)) {}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const Error& error) {
    return {cause_of(error.kind()), error.what()};
  } catch (const std::bad_alloc&) {
    return {Cause::kTooLarge, "out of memory"};
  } catch (const std::exception& error) {
    return {Cause::kInternal, error.what()};
  }
}

void log(std::string_view message) {
  std::fprintf(stderr, "flatrun: %s\n", cli::printable(cli::abridged(message, 2 * kLongestMessage)).c_str());
}

}  // namespace flatrun::server
