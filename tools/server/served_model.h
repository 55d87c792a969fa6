#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "graph/flatgraph/messages.h"
#include "tools/server/result_choice.h"

namespace flatrun::server {

// What trials have shown: whether a model, for these names of inputs and of outputs, treats each row by itself.
class BatchVerdicts {
 public:
  using Names = std::pair<std::vector<std::string>, std::vector<std::string>>;

  std::optional<bool> find(const Names& names) const;
  void record(const Names& names, bool keeps_rows_apart);

 private:
  mutable std::mutex mutex_;
  std::map<Names, bool> verdicts_;
};

// A model under its name. A request holds on to the one that it found, so replacing a model fails no request.
struct ServedModel {
  // Warms the model up.
  ServedModel(std::string served_name, Model loaded, std::optional<graph::ServiceFacts> flatgraph_facts);

  const std::string name;
  const Model model;
  const bool is_flatgraph;
  const graph::ServiceFacts facts;
  const std::map<std::string, graph::TensorKey> keys;
  const ResultChoice results;
  mutable BatchVerdicts batch_verdicts;
};

using SharedModel = std::shared_ptr<const ServedModel>;

SharedModel model_from_bytes(const std::string& name, std::span<const std::byte> content, const ModelOptions& options);

// A file that `may_change` is copied into memory, because overwriting a mapped file would crash the server.
SharedModel model_from_file(const std::string& name, const std::string& path, const ModelOptions& options,
                            bool may_change);

}  // namespace flatrun::server
