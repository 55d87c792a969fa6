#pragma once

#include "tools/server/admission/byte_budget.h"
#include "tools/server/admission/token.h"
#include "tools/server/base/metrics.h"
#include "tools/server/models/registry.h"
#include "tools/server/scheduling/scheduler.h"

namespace flatrun::server {

// What stands behind both protocols.
struct ServerState {
  const Token& token;
  const ByteBudget& budget;
  Metrics& metrics;
  Registry& registry;
  Scheduler& scheduler;
};

}  // namespace flatrun::server
