#pragma once

#include <string>

#include "tools/server/metrics.h"
#include "tools/server/registry.h"
#include "tools/server/scheduler.h"
#include "tools/server/token.h"

namespace flatrun::server {

// What stands behind both protocols.
struct Service {
  const Token& token;
  Metrics& metrics;
  Registry& registry;
  Scheduler& scheduler;
};

struct Endpoint {
  std::string host;
  int port = 0;  // 0: any that is free

  std::string text() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
  }
};

}  // namespace flatrun::server
