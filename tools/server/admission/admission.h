#pragma once

#include <cstddef>

#include "tools/server/admission/byte_budget.h"
#include "tools/server/admission/host_filter.h"

namespace flatrun::server {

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
