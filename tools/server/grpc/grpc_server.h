// gRPC itself, with messages as plain bytes, which keeps the library for it in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tools/server/admission/admission.h"
#include "tools/server/base/client.h"
#include "tools/server/base/listen_address.h"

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

  GrpcServer(ListenAddress address, const Admission& admission, Methods methods);
  GrpcServer(const GrpcServer&) = delete;
  GrpcServer& operator=(const GrpcServer&) = delete;
  // Reads no more, and waits until each answer is written.
  ~GrpcServer();

  const ListenAddress& address() const { return address_; }

 private:
  class Listener;

  ListenAddress address_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace flatrun::server
