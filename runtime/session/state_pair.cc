#include "runtime/session/state_pair.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "graph/base/check.h"
#include "runtime/session/usual_names.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;

StatePairs usual_pairs(const graph::Graph& graph) {
  const std::vector<TensorId> outputs = graph.outputs();
  const auto is_output = [&](const std::string& name) { return std::ranges::count(outputs, graph.find(name)) > 0; };
  StatePairs pairs;
  for (const TensorId input : graph.inputs()) {
    const std::vector<std::string> names = usual_output_names(graph.variable(input).name);
    if (const auto found = std::ranges::find_if(names, is_output); found != names.end()) {
      pairs.push_back({input, graph.find(*found)});
    } else if (is_encoder_cache_name(graph.variable(input).name)) {
      pairs.push_back({input});
    }
  }
  return pairs;
}

StatePairs named_pairs(const graph::Graph& graph, const std::map<std::string, std::string>& names) try {
  StatePairs pairs;
  for (const auto& [input, output] : names) {
    pairs.push_back({graph.id_of(input), output.empty() ? kNone : graph.id_of(output)});
    require(graph.variable(pairs.back().input).producer == kNone,
            "'{}' is computed by the model; a pair is an input, then the output that replaces it", input);
  }
  return pairs;
} catch (...) {
  rethrow_in("the state");
}

std::set<std::string_view> axis_names_of_other_inputs(const graph::Graph& graph, const StatePairs& pairs) {
  std::set<std::string_view> names;
  for (const TensorId input : graph.inputs()) {
    if (std::ranges::count(pairs, input, &StatePair::input) > 0) continue;
    names.insert(graph.variable(input).axis_names.begin(), graph.variable(input).axis_names.end());
  }
  names.erase("");
  return names;
}

// An axis that another input has too, or that the output calls the same, keeps its size.
std::optional<Int> guess_growing_axis(const graph::Graph& graph, const StatePair& pair,
                                      const std::set<std::string_view>& shared_names) {
  if (pair.output == kNone || pair.is_encoder_cache) return std::nullopt;
  const Ints axes = dynamic_axes(graph.variable(pair.input));
  for (const Int axis : std::views::reverse(axes)) {
    const std::string_view before = axis_name(graph.variable(pair.input), axis);
    const std::string_view after = axis_name(graph.variable(pair.output), axis);
    if (shared_names.contains(before)) continue;
    if (before.empty() || after.empty() ? pair.is_cache && axis > 0 : before != after) return axis;
  }
  return std::nullopt;
}

}  // namespace

StatePairs find_state_pairs(const graph::Graph& graph, const std::optional<std::map<std::string, std::string>>& names) {
  StatePairs pairs = names ? named_pairs(graph, *names) : usual_pairs(graph);
  std::ranges::sort(pairs, {}, [](const StatePair& pair) { return std::pair(pair.output == kNone, pair.input); });
  const std::set<std::string_view> shared_names = axis_names_of_other_inputs(graph, pairs);
  for (StatePair& pair : pairs) {
    const std::string& name = graph.variable(pair.input).name;
    pair.is_cache = !usual_output_names(name).empty();
    pair.is_encoder_cache = is_encoder_cache_name(name);
    pair.growing_axis = guess_growing_axis(graph, pair, shared_names);
  }
  return pairs;
}

std::string_view axis_name(const graph::Variable& variable, Int axis) {
  return axis < std::ssize(variable.axis_names) ? variable.axis_names[axis] : std::string_view();
}

Ints dynamic_axes(const graph::Variable& variable) {
  Ints axes;
  for (Int axis = 0; variable.shape && axis < std::ssize(*variable.shape); ++axis) {
    if ((*variable.shape)[axis] < 0) axes.push_back(axis);
  }
  return axes;
}

}  // namespace flatrun::runtime
