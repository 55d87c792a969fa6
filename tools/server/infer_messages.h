// The Open Inference Protocol's inference request and response.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tools/server/http_server.h"
#include "tools/server/request.h"

namespace flatrun::server {

// Of every model. A replaced model keeps it, so that clients which name it go on working.
inline constexpr std::string_view kModelVersion = "1";

struct InferRequest {
  // For a request that names no outputs.
  void ask_for(const std::vector<TensorInfo>& tensors);

  std::optional<std::string> id;
  NamedTensors inputs;
  std::vector<std::string> outputs;
  std::set<std::string> binary_outputs;
  bool is_binary_by_default = false;
  Seconds timeout = Seconds::max();
};

InferRequest read_infer_request(const HttpRequest& http);
HttpResponse write_infer_response(const std::string& model, const InferRequest& request, const NamedTensors& results);

}  // namespace flatrun::server
