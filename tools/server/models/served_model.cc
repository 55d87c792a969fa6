#include "tools/server/models/served_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "flatrun/error.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

constexpr auto kLongestWarmUp = std::chrono::seconds(2);  // a loop need not end on zeros

std::map<std::string, graph::TensorKey> keys_by_name(const graph::ServiceFacts& facts) {
  std::map<std::string, graph::TensorKey> keys;
  for (const auto& [key, name] : facts.names) keys[name] = key;
  return keys;
}

// Both kinds of name may contain '=', so an entry is tried whole as well.
ExposedTensors::Names tensors_meant(const std::string& model, const std::vector<std::string>& entries) {
  ExposedTensors::Names names(entries.begin(), entries.end());
  for (const std::string& entry : entries) {
    if (entry.starts_with(model + "=")) names.insert(entry.substr(model.size() + 1));
  }
  return names;
}

}  // namespace

ServedModel::ServedModel(std::string served_name, Model loaded, std::optional<graph::ServiceFacts> flatgraph_facts,
                         const std::vector<std::string>& exposed)
    : name(std::move(served_name)),
      model(std::move(loaded)),
      is_flatgraph(flatgraph_facts.has_value()),
      facts(std::move(flatgraph_facts)
                .value_or(graph::ServiceFacts{.output_mode = graph::OutputMode::kDeclared, .declares_outputs = true})),
      keys(keys_by_name(facts)),
      exposure(model, facts.declares_outputs, tensors_meant(name, exposed)),
      results(model, facts.declares_outputs, exposure) {
  if (!exposure.withheld().empty()) {
    log(fmt::format("model '{}' hides these outputs, which depend on no input; use --expose to return them: {:.400}",
                    name, fmt::to_string(fmt::join(exposure.withheld(), ", "))));
  }
  try {
    model.warm_up({}, {}, {.timeout = kLongestWarmUp});
  } catch (const Error& error) {
    // Zeros need not suit the model, so this is no reason to refuse it.
    log(fmt::format("model '{}' is not warmed up, since a run on zeros failed: {}", name, error.what()));
  }
}

bool ServedModel::has_exposed(const std::string& entry) const {
  return std::ranges::any_of(tensors_meant(name, {entry}),
                             [&](const std::string& tensor) { return exposure.chosen().contains(tensor); });
}

}  // namespace flatrun::server
