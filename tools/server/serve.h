#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "tools/server/registry.h"
#include "tools/server/scheduler.h"
#include "tools/server/token.h"

namespace flatrun::server {

struct ServeOptions {
  std::vector<ModelFile> models;
  std::string host = "127.0.0.1";
  int http_port = 8000;
  std::optional<int> grpc_port;
  std::size_t max_request_size = std::size_t{64} << 20;
  // Runs side by side get more done than threads that share a run.
  ModelOptions model{.threads = 1};
  SchedulerOptions scheduler{.workers = 0};  // 0: as many as the cores allow
};

// Serves until SIGTERM or SIGINT, then finishes the requests that it has taken. Call it before starting any thread.
void serve(ServeOptions options, const Token& token);

}  // namespace flatrun::server
