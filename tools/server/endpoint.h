// What both protocols need in order to listen.
#pragma once

#include <cstddef>
#include <string>

#include "tools/server/byte_budget.h"
#include "tools/server/host_filter.h"

namespace flatrun::server {

struct Endpoint {
  std::string host;
  int port = 0;  // 0: any that is free

  std::string text() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
  }
};

// What a request must pass on its way in.
struct Admission {
  const HostFilter& hosts;
  ByteBudget& budget;
  std::size_t max_request_size;
  std::size_t max_in_flight;
  Seconds longest_wait;
};

// Each takes a thread: a connection of HTTP, and a call of gRPC.
inline constexpr int kMostClients = 4096;

}  // namespace flatrun::server
