// The Open Inference Protocol's inference response.
#pragma once

#include <string>
#include <string_view>

#include "tools/server/protocols/kserve/infer_request.h"

namespace flatrun::server {

// Of every model. A replaced model keeps it, so that clients which name it go on working.
inline constexpr std::string_view kModelVersion = "1";

// Large results are streamed, so that their text is never whole in memory.
HttpResponse write_infer_response(const std::string& model, const InferRequest& request, const NamedTensors& results);

}  // namespace flatrun::server
