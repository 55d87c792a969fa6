// HTTP itself, which keeps the library for it in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "tools/server/failure.h"
#include "tools/server/service.h"

namespace flatrun::server {

struct HttpRequest {
  std::string method;                                          // HEAD comes as GET
  std::string path;                                            // decoded
  std::function<std::string(const std::string& name)> header;  // "" if it is absent
  // Call it once at most. A body that is not asked for takes no memory.
  std::function<std::string()> read_body;
  std::function<bool()> has_left;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::map<std::string, std::string> headers;
};

HttpResponse error_response(int status, std::string_view message);

// Serves from its construction on, with a thread for each connection.
class HttpServer {
 public:
  // What it throws becomes a status and {"error": message}.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  HttpServer(Endpoint endpoint, std::size_t max_body_size, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Waits until each answer is written.
  ~HttpServer();

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  class Listener;

  Endpoint endpoint_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace flatrun::server
