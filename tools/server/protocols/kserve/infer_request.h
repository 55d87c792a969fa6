// The Open Inference Protocol's inference request.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/server/http/http_message.h"
#include "tools/server/models/exposed_tensors.h"

namespace flatrun::server {

// The length of the JSON in a body that goes on with binary tensors.
inline constexpr const char* kJsonSizeHeader = "Inference-Header-Content-Length";

struct InferRequest {
  std::optional<std::string> id;
  NamedTensors inputs;
  std::vector<std::string> outputs;  // at least one
  std::set<std::string> binary_outputs;
  Seconds timeout = Seconds::max();
};

// It leaves the inputs in the request's share.
InferRequest read_infer_request(const HttpRequest& http, const ExposedTensors& exposure);

}  // namespace flatrun::server
