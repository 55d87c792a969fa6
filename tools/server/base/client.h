#pragma once

#include <functional>

#include "tools/server/base/clock.h"

namespace flatrun::server {

// Who waits for an answer.
struct Client {
  Clock::time_point arrival = Clock::now();
  Seconds timeout = Seconds::max();
  std::function<bool()> has_left;
};

}  // namespace flatrun::server
