#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "graph/formats/graph_server_messages.h"
#include "tools/server/models/batchability_cache.h"
#include "tools/server/models/exposed_tensors.h"
#include "tools/server/models/output_selector.h"

namespace flatrun::server {

// A model under its name. A request holds on to the one that it found, so replacing a model fails no request.
struct ServedModel {
  // Warms the model up. Each of `exposed` is TENSOR or MODEL=TENSOR.
  ServedModel(std::string served_name, Model loaded, std::optional<graph::ServiceFacts> flatgraph_facts,
              const std::vector<std::string>& exposed);

  // Whether that names one of its tensors.
  bool has_exposed(const std::string& entry) const;

  const std::string name;
  const Model model;
  const bool is_flatgraph;
  const graph::ServiceFacts facts;
  const std::map<std::string, graph::TensorKey> keys;
  const ExposedTensors exposure;
  const OutputSelector results;
  mutable BatchabilityCache batchability;
};

using SharedModel = std::shared_ptr<const ServedModel>;

}  // namespace flatrun::server
