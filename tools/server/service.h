#pragma once

#include "tools/server/byte_budget.h"
#include "tools/server/metrics.h"
#include "tools/server/registry.h"
#include "tools/server/scheduler.h"
#include "tools/server/token.h"

namespace flatrun::server {

// What stands behind both protocols.
struct Service {
  const Token& token;
  const ByteBudget& budget;
  Metrics& metrics;
  Registry& registry;
  Scheduler& scheduler;
};

}  // namespace flatrun::server
