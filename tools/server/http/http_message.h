#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "tools/server/admission/byte_budget.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {

struct HttpRequest {
  std::unordered_map<std::string, std::string> path_parameters;  // decoded
  std::function<std::string(const std::string& name)> header;    // "" if it is absent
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

struct HttpRoute {
  std::string method;  // GET, which takes HEAD too, or POST
  std::string path;    // a segment such as ":name" is a parameter
  // What it throws becomes a status and {"error": message}.
  std::function<HttpResponse(const HttpRequest&)> handler;
};

HttpResponse error_response(int status, std::string_view message);
HttpResponse error_response(const Failure& failure);

}  // namespace flatrun::server
