// The Open Inference Protocol (KServe v2) with its binary tensor and model repository extensions, and /metrics.
#pragma once

#include <vector>

#include "tools/server/http/http_message.h"
#include "tools/server/protocols/server_state.h"

namespace flatrun::server {

std::vector<HttpRoute> kserve_routes(const ServerState& state);

}  // namespace flatrun::server
