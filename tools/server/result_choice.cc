#include "tools/server/result_choice.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

namespace flatrun::server {
namespace {

using Names = std::vector<std::string>;
using NameSet = std::set<std::string_view>;
using Side = Names NodeInfo::*;
using Crossable = std::function<bool(const NodeInfo&, const std::string& reached)>;

// The seeds, and all that they lead to by crossing nodes from one side to the other.
NameSet spread(const std::vector<NodeInfo>& nodes, NameSet seeds, Side from, Side to, const Crossable& crossable) {
  if (seeds.empty()) return {};
  std::multimap<std::string_view, const NodeInfo*> neighbours;
  for (const NodeInfo& node : nodes) {
    for (const std::string& name : node.*from) {
      if (!name.empty()) neighbours.emplace(name, &node);
    }
  }
  for (std::vector<std::string_view> pending(seeds.begin(), seeds.end()); !pending.empty();) {
    auto [neighbour, end] = neighbours.equal_range(pending.back());
    for (pending.pop_back(); neighbour != end; ++neighbour) {
      const NodeInfo& node = *neighbour->second;
      for (const std::string& name : node.*to) {
        if (crossable(node, name) && seeds.insert(name).second) pending.emplace_back(name);
      }
    }
  }
  return seeds;
}

// A constant in a branch hangs on a control dependency, which nodes do not show. So everything before the end of a loop
// or a branch counts as inside it.
NameSet within_control_flow(const std::vector<NodeInfo>& nodes) {
  const auto is_end = [](const NodeInfo& node) { return node.op == "merge" || node.op == "exit"; };
  NameSet starts;
  NameSet entered;
  NameSet ends;
  for (const NodeInfo& node : nodes) {
    if (node.op == "switch" || node.op == "enter") starts.insert(node.outputs.begin(), node.outputs.end());
    if (node.op == "enter") entered.insert(node.outputs.begin(), node.outputs.end());
    if (is_end(node)) ends.insert(node.inputs.begin(), node.inputs.end());
  }
  // A merge also stands at the head of a loop.
  const auto stays_inside = [&](const NodeInfo& node, const std::string&) {
    return !is_end(node) || std::ranges::any_of(node.inputs, [&](const auto& name) { return entered.contains(name); });
  };
  NameSet within = spread(nodes, starts, &NodeInfo::inputs, &NodeInfo::outputs, stays_inside);
  within.merge(spread(nodes, ends, &NodeInfo::outputs, &NodeInfo::inputs, [](auto&&...) { return true; }));
  return within;
}

}  // namespace

ResultChoice::ResultChoice(const Model& model, Names declared_outputs)
    : nodes_(model.nodes()), declared_(std::move(declared_outputs)) {
  for (const TensorInfo& input : model.inputs()) {
    sources_.push_back(input.name);
    if (!input.has_value) required_.push_back(input.name);
  }
  for (const TensorInfo& constant : model.constants()) sources_.push_back(constant.name);
  const NameSet hidden = within_control_flow(nodes_);
  NameSet read;
  for (const NodeInfo& node : nodes_) read.insert(node.inputs.begin(), node.inputs.end());
  for (const NodeInfo& node : nodes_) {
    for (const std::string& name : node.outputs) {
      if (name.empty() || hidden.contains(name)) continue;
      computed_.push_back(name);
      if (!read.contains(name)) unread_.push_back(name);
    }
  }
}

Names ResultChoice::choose(graph::OutputMode mode, const NamedTensors& fed) const {
  using enum graph::OutputMode;
  if (mode == kDeclared) return declared_;
  NameSet unfed;
  for (const std::string& input : required_) {
    if (!fed.contains(input)) unfed.insert(input);
  }
  NameSet left_out = spread(nodes_, unfed, &NodeInfo::inputs, &NodeInfo::outputs,
                            [&](const NodeInfo&, const std::string& name) { return !fed.contains(name); });
  const Names& computed = mode == kEveryTensor ? computed_ : unread_;
  // Rather than answer with nothing, let the run say which input is missing.
  if (fed.empty() || std::ranges::all_of(computed, [&](const auto& name) { return left_out.contains(name); })) {
    left_out.clear();
  }
  Names chosen = mode == kUnread ? Names() : declared_;
  if (mode != kUnread) left_out.insert(declared_.begin(), declared_.end());
  const auto is_new = [&](const std::string& name) { return !left_out.contains(name); };
  std::ranges::copy_if(computed, std::back_inserter(chosen), is_new);
  if (mode == kEveryTensor) std::ranges::copy_if(sources_, std::back_inserter(chosen), is_new);
  return chosen;
}

}  // namespace flatrun::server
