// The Open Inference Protocol (KServe v2) with its binary tensor and model repository extensions, and /metrics.
#pragma once

#include "tools/server/http_message.h"
#include "tools/server/service.h"

namespace flatrun::server {

HttpResponse answer_http(const Service& service, const HttpRequest& request);

}  // namespace flatrun::server
