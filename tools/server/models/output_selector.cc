#include "tools/server/models/output_selector.h"

#include <algorithm>

#include "tools/server/models/op_roles.h"
#include "tools/server/models/reachability.h"

namespace flatrun::server {
namespace {

using Names = std::vector<std::string>;

// A constant in a branch hangs on a control dependency, which nodes do not show. So everything before the end of a loop
// or a branch counts as inside it.
NameSet within_control_flow(const std::vector<NodeInfo>& nodes) {
  using enum OpRole;
  const auto is_end = [](const NodeInfo& node) { return role_of(node) == kMerge || role_of(node) == kExit; };
  NameSet starts;
  NameSet entered;
  NameSet ends;
  for (const NodeInfo& node : nodes) {
    if (role_of(node) == kSwitch || role_of(node) == kEnter) starts.insert(node.outputs.begin(), node.outputs.end());
    if (role_of(node) == kEnter) entered.insert(node.outputs.begin(), node.outputs.end());
    if (is_end(node)) ends.insert(node.inputs.begin(), node.inputs.end());
  }
  // A merge also stands at the head of a loop.
  const auto stays_inside = [&](const NodeInfo& node, std::string_view, const std::string&) {
    return !is_end(node) || std::ranges::any_of(node.inputs, [&](const auto& name) { return entered.contains(name); });
  };
  NameSet within = downstream_of(nodes, starts, stays_inside);
  within.merge(upstream_of(nodes, ends));
  return within;
}

}  // namespace

OutputSelector::OutputSelector(const Model& model, bool declares_outputs, const ExposedTensors& exposure)
    : nodes_(model.nodes()) {
  if (declares_outputs) {
    for (const TensorInfo& output : exposure.outputs()) declared_.push_back(output.name);
  }
  const NameSet declared(declared_.begin(), declared_.end());
  const auto is_offered = [&](const std::string& name) { return exposure.returns(name) && !declared.contains(name); };
  for (const TensorInfo& input : exposure.inputs()) {
    if (is_offered(input.name)) sources_.push_back(input.name);
    if (!input.has_value) required_.push_back(input.name);
  }
  for (const TensorInfo& constant : model.constants()) {
    if (is_offered(constant.name)) sources_.push_back(constant.name);
  }
  const NameSet hidden = within_control_flow(nodes_);
  NameSet read;
  for (const NodeInfo& node : nodes_) read.insert(node.inputs.begin(), node.inputs.end());
  for (const NodeInfo& node : nodes_) {
    for (const std::string& name : node.outputs) {
      if (!is_offered(name) || hidden.contains(name)) continue;
      computed_.push_back(name);
      if (!read.contains(name)) unread_.push_back(name);
    }
  }
}

Names OutputSelector::choose(graph::OutputMode mode, const NamedTensors& fed) const {
  using enum graph::OutputMode;
  if (mode == kDeclared) return declared_;
  NameSet unfed;
  for (const std::string& input : required_) {
    if (!fed.contains(input)) unfed.insert(input);
  }
  const NameSet left_out = downstream_of(
      nodes_, unfed, [&](const NodeInfo&, std::string_view, const std::string& name) { return !fed.contains(name); });
  const auto has_value = [&](const std::string& name) { return !left_out.contains(name); };
  const Names& computed = mode == kEveryTensor ? computed_ : unread_;
  // Rather than answer with nothing, let the run say which input is missing.
  const bool keeps_all = !std::ranges::any_of(computed, has_value) && !std::ranges::any_of(declared_, has_value);
  const auto is_kept = [&](const std::string& name) { return keeps_all || has_value(name); };
  Names chosen = declared_;
  if (mode == kUnread) std::erase_if(chosen, std::not_fn(is_kept));
  std::ranges::copy_if(computed, std::back_inserter(chosen), is_kept);
  if (mode == kEveryTensor) std::ranges::copy_if(sources_, std::back_inserter(chosen), is_kept);
  return chosen;
}

}  // namespace flatrun::server
