// gRPC itself, with messages as plain bytes, which keeps the library for it in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tools/server/endpoint.h"
#include "tools/server/request.h"

namespace flatrun::server {

struct GrpcRequest {
  std::span<const std::byte> message;
  std::string_view authorization;
  Client client;
};

// Serves unary methods from its construction on, with a thread for each call.
class GrpcServer {
 public:
  // By path. What a method throws becomes a status.
  using Methods = std::map<std::string, std::function<std::string(const GrpcRequest&)>>;

  GrpcServer(Endpoint endpoint, const Admission& admission, Methods methods);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  // Reads no more, and waits until each answer is written.
  ~GrpcServer();

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  class Listener;

  Endpoint endpoint_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace flatrun::server
