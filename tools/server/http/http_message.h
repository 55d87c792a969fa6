#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tools/server/admission/byte_budget.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {

struct HttpRequest {
  std::string method;                                          // HEAD comes as GET
  std::string path;                                            // decoded
  std::function<std::string(const std::string& name)> header;  // "" if it is absent
  // Call it once at most. It adds the body to the share. A body that is not asked for takes no memory.
  std::function<std::string()> read_body;
  std::function<bool()> has_left;
  ByteBudget::Share& share;
};

using Sink = std::function<void(std::string_view piece)>;

// A body that is made while it is sent.
struct StreamedBody {
  std::function<void(const Sink&)> write;  // may be called again
  std::optional<std::size_t> length;
  std::size_t held_bytes = 0;  // by `write`
};

// How much `write` writes.
std::size_t length_of(const std::function<void(const Sink&)>& write);

struct HttpResponse {
  int status = 200;
  std::string body;
  std::optional<StreamedBody> stream;  // instead of it
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers;
};

HttpResponse error_response(int status, std::string_view message);
HttpResponse error_response(const Failure& failure);

}  // namespace flatrun::server
