#include "tools/server/http/http_message.h"

#include "tools/io/json/tensor.h"

namespace flatrun::server {
namespace {

int status_of(Cause cause) {
  switch (cause) {
    case Cause::kBadRequest:
      return 400;
    case Cause::kUnauthenticated:
      return 401;
    case Cause::kForbidden:
      return 403;
    case Cause::kNotFound:
      return 404;
    case Cause::kExists:
      return 409;
    case Cause::kTooLarge:
      return 413;
    case Cause::kOverloaded:
      return 429;
    case Cause::kCancelled:
      return 499;
    case Cause::kDraining:
    case Cause::kBroken:
      return 503;
    case Cause::kTimeout:
      return 504;
    case Cause::kInternal:
      break;
  }
  return 500;
}

}  // namespace

std::size_t length_of(const std::function<void(const Sink&)>& write) {
  std::size_t length = 0;
  write([&](std::string_view piece) { length += piece.size(); });
  return length;
}

HttpResponse error_response(int status, std::string_view message) {
  HttpResponse response{.status = status, .body = R"({"error":)" + io::json_string(message) + '}'};
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

HttpResponse error_response(const Failure& failure) {
  return error_response(status_of(failure.cause()), failure.what());
}

}  // namespace flatrun::server
