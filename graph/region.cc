#include "graph/region.h"

#include <algorithm>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::graph {
namespace {

Node dataflow_node(const DataflowOp& op, TensorIds inputs, TensorIds outputs) {
  require_intact(std::ranges::count(inputs, kNone) == 0, "a required input is left out");
  return {.op = op.name,
          .family = OpFamily::kLogic,
          .number = op.number,
          .inputs = std::move(inputs),
          .outputs = std::move(outputs)};
}

}  // namespace

Region Region::for_node(const Node& node) const {
  constexpr std::size_t kLongestStem = 200;  // every node of a branch repeats it
  Region named = *this;
  named.stem_ = node.name.empty() || node.name.size() > kLongestStem ? "node" : node.name;
  return named;
}

TensorId Region::add(Variable variable) const {
  while (graph_->find(variable.name) != kNone) variable.name += text("#{}", graph_->variables().size());
  return graph_->add(std::move(variable));
}

void Region::add(Node node) const {
  if (gate_ != kNone) node.after_tensors = {graph_->variable(gate_).name};
  graph_->add(std::move(node));
}

TensorId Region::fresh(const std::string& role) const { return add(Variable{.name = stem_ + "/" + role}); }

TensorId Region::make_up(Node node) const {
  if (node.outputs.empty()) node.outputs = {fresh(node.op)};
  const TensorId result = node.outputs[0];
  node.name = graph_->variable(result).name;
  add(std::move(node));
  return result;
}

TensorId Region::constant(const Tensor& value) const {
  return add(
      Variable{.name = stem_ + "/constant", .role = Role::kConstant, .dtype = value.dtype(), .value = store(value)});
}

void Region::forward(TensorId from, TensorId to) const {
  Node node = identity_(from);
  node.outputs = {to};
  make_up(std::move(node));
}

std::pair<Region, Region> Region::split(TensorId condition) const {
  std::pair sides(*this, *this);
  sides.first.gate_ = fresh("false");
  sides.second.gate_ = fresh("true");
  make_up(dataflow_node(kSwitch, {condition, condition}, {sides.first.gate_, sides.second.gate_}));
  return sides;
}

TensorIds Region::branch(TensorId condition, const Branch& if_true, const Branch& if_false) const {
  const auto [when_false, when_true] = split(condition);
  const TensorIds yes = if_true(when_true);
  const TensorIds no = if_false(when_false);
  require_intact(yes.size() == no.size(), "its branches have {} and {} outputs", yes.size(), no.size());
  TensorIds results;
  for (std::size_t i = 0; i < yes.size(); ++i) {
    // A result may be a constant or come from outside, and must still be dead with its branch.
    const TensorIds sides{when_true.make_up(identity_(yes[i])), when_false.make_up(identity_(no[i]))};
    results.push_back(make_up(dataflow_node(kMerge, sides, {})));
  }
  return results;
}

TensorIds Region::repeat(const TensorIds& initial, const Body& body) const {
  TensorIds next;
  TensorIds carried;
  for (const TensorId value : initial) {
    next.push_back(fresh(kNextIteration.name));
    Node enter = dataflow_node(kEnter, {value}, {});
    enter.strings = {graph_->variable(next[0]).name};  // of the frame
    carried.push_back(make_up(dataflow_node(kMerge, {make_up(std::move(enter)), next.back()}, {})));
  }
  const auto [after, inside] = split(make_up(dataflow_node(kLoopCondition, {carried[0]}, {})));
  const TensorIds results = body(inside, carried);
  TensorIds last;
  for (std::size_t i = 0; i < carried.size(); ++i) {
    inside.make_up(dataflow_node(kNextIteration, {results[i]}, {next[i]}));
    last.push_back(after.make_up(dataflow_node(kExit, {carried[i]}, {})));
  }
  return last;
}

}  // namespace flatrun::graph
