// HTTP itself, which keeps the library for it in one file.
#pragma once

#include <memory>
#include <vector>

#include "tools/server/admission/admission.h"
#include "tools/server/base/listen_address.h"
#include "tools/server/http/http_message.h"

namespace flatrun::server {

// Serves from its construction on, with a thread for each connection.
class HttpServer {
 public:
  HttpServer(ListenAddress address, const Admission& admission, std::vector<HttpRoute> routes);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Reads no more, and waits until each answer is written.
  ~HttpServer();

  const ListenAddress& address() const { return address_; }

 private:
  class Listener;

  ListenAddress address_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace flatrun::server
