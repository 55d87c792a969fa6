#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/server/clock.h"
#include "tools/server/served_model.h"

namespace flatrun::server {

// An inference request, from either protocol.
struct Request {
  SharedModel model;
  NamedTensors inputs;
  std::vector<std::string> outputs;  // at least one
};

// Who waits for it.
struct Client {
  Clock::time_point arrival = Clock::now();
  Seconds timeout = Seconds::max();
  std::function<bool()> has_left;
};

}  // namespace flatrun::server
