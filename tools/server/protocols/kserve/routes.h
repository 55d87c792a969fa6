// The Open Inference Protocol (KServe v2) with its binary tensor and model repository extensions, and /metrics.
#pragma once

#include "tools/server/http/http_message.h"
#include "tools/server/protocols/server_state.h"

namespace flatrun::server {

HttpResponse answer_http(const ServerState& state, const HttpRequest& request);

}  // namespace flatrun::server
