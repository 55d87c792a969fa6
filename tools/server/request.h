#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "tools/server/served_model.h"

namespace flatrun::server {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// An inference request, from either protocol.
struct Request {
  SharedModel model;
  NamedTensors inputs;
  std::vector<std::string> outputs;  // none: the graph's
};

// Who waits for it.
struct Client {
  Clock::time_point arrival = Clock::now();
  Seconds timeout = Seconds::max();
  std::function<bool()> has_left;
};

}  // namespace flatrun::server
