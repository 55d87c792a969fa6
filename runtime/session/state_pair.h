#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace flatrun::runtime {

// An input that is state, and the output that replaces it after a run.
struct StatePair {
  graph::TensorId input = graph::kNone;
  graph::TensorId output = graph::kNone;  // none if the model only reads the state
  bool is_cache = false;                  // by its name
  bool is_encoder_cache = false;          // it does not grow, and an output without elements leaves it as it is
  std::optional<Int> growing_axis;        // as far as the names of the axes tell
};

// Those that have an output come first.
using StatePairs = std::vector<StatePair>;

// From the names of inputs and their outputs, where "" is no output. Without them, the usual names decide.
StatePairs find_state_pairs(const graph::Graph& graph, const std::optional<std::map<std::string, std::string>>& names);

// "" if the file gives it none.
std::string_view axis_name(const graph::Variable& variable, Int axis);

// The axes that the file declares to be of any size.
Ints dynamic_axes(const graph::Variable& variable);

}  // namespace flatrun::runtime
