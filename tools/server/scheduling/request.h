#pragma once

#include <string>
#include <vector>

#include "tools/server/base/client.h"
#include "tools/server/models/served_model.h"

namespace flatrun::server {

// An inference request, from either protocol.
struct Request {
  SharedModel model;
  NamedTensors inputs;
  std::vector<std::string> outputs;  // at least one
};

}  // namespace flatrun::server
