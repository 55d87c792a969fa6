#pragma once

#include <string>
#include <vector>

#include "flatrun/model.h"
#include "graph/formats/graph_server_messages.h"
#include "tools/server/models/exposed_tensors.h"

namespace flatrun::server {

// A gRPC request names no outputs. This chooses them by the output mode, from those that clients may read.
class OutputSelector {
 public:
  OutputSelector(const Model& model, bool declares_outputs, const ExposedTensors& exposure);

  // Apart from declared outputs, leaves out the tensors that may have no value: those in or before a loop or a
  // branch, and those that need an input that is not fed.
  std::vector<std::string> choose(graph::OutputMode mode, const NamedTensors& fed) const;

 private:
  std::vector<NodeInfo> nodes_;
  std::vector<std::string> required_;  // inputs
  std::vector<std::string> declared_;
  // The rest, which are not declared.
  std::vector<std::string> sources_;   // inputs and constants
  std::vector<std::string> computed_;  // outside control flow
  std::vector<std::string> unread_;    // among those
};

}  // namespace flatrun::server
