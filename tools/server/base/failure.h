// Why a request was not answered, apart from how a protocol says so.
#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace flatrun::server {

enum class Cause : std::uint8_t {
  kBadRequest,
  kUnauthenticated,
  kForbidden,
  kNotFound,
  kExists,
  kTooLarge,
  kOverloaded,
  kDraining,
  kBroken,  // for as long as this process lives
  kTimeout,
  kCancelled,
  kInternal,
};

class Failure : public std::exception {
 public:
  // The message may quote a request, so it is cut short and made valid UTF-8.
  Failure(Cause cause, std::string_view message);
  Failure(Cause cause, fmt::string_view pattern, fmt::format_args arguments);

  Cause cause() const { return cause_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Cause cause_;
  std::string message_;
};

template <class... Args>
[[noreturn]] void refuse(Cause cause, fmt::format_string<const Args&...> pattern, const Args&... args) {
  throw Failure(cause, pattern.get(), fmt::make_format_args(args...));
}

// For what a request must get right.
template <class... Args>
void expect(bool ok, fmt::format_string<const Args&...> pattern, const Args&... args) {
  if (!ok) refuse<Args...>(Cause::kBadRequest, pattern, args...);
}

// The exception being handled. Call it from a catch block.
Failure current_failure();

// One line on standard error, whatever the message holds.
void log(std::string_view message);

}  // namespace flatrun::server
