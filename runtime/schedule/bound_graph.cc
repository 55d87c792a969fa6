#include "runtime/schedule/bound_graph.h"

#include <map>
#include <numeric>

#include "graph/base/check.h"
#include "runtime/schedule/custom_ops.h"

namespace flatrun::runtime {

BoundGraph::BoundGraph(graph::Graph source, const std::vector<CustomOp>& custom_ops) : source_(std::move(source)) {
  std::map<std::string_view, const CustomOp*> by_name;
  for (const CustomOp& op : custom_ops) {
    require(!op.name.empty(), "a custom op needs a name");
    require(op.infer && op.compute, "the custom op '{}' needs both infer and compute", op.name);
    require(by_name.emplace(op.name, &op).second, "two custom ops are named '{}'", op.name);
  }
  for (const graph::Node& node : source_.nodes()) {
    const auto custom = by_name.find(node.op);
    ops_.push_back(custom == by_name.end() ? ops::find_op(node)
                                           : &custom_ops_.emplace_back(bind_custom_op(*custom->second, node)));
  }
  ties_ = ops::find_ties(source_, ops_);
  for (const auto& [node, op] : ties_.ops) ops_[node] = &op;
  for (const graph::Variable& variable : source_.variables()) {
    constants_.push_back(variable.value ? ops::make_constant(*variable.value, ops::digest_of(variable.name)) : nullptr);
  }
}

void BoundGraph::require_supported_ops(const std::vector<graph::NodeId>& nodes) const {
  std::map<std::pair<std::string, std::string>, std::vector<graph::NodeId>> users;
  for (const graph::NodeId node : nodes) {
    if (ops_[node] != nullptr) continue;
    const ops::Refusal refusal = ops::refusal_of(source_.node(node));
    users[{refusal.op, refusal.reason}].push_back(node);
  }
  constexpr int kMostWithNodes = 5;  // so that the message has room for every op
  std::string list;
  for (int count = 0; const auto& [refusal, ids] : users) {
    const auto& [name, reason] = refusal;
    list += text("{}{}", list.empty() ? "" : ", ", name);
    if (++count > kMostWithNodes) continue;
    list += text(" (node '{}'{}{})", source_.node(ids[0]).name,
                 ids.size() == 1 ? "" : text(" and {} more", ids.size() - 1), reason.empty() ? "" : "; " + reason);
  }
  require_supported(users.empty(), "unsupported op{}: {}", users.size() == 1 ? "" : "s", list);
}

void BoundGraph::require_supported_ops() const {
  std::vector<graph::NodeId> all(ops_.size());
  std::iota(all.begin(), all.end(), 0);
  require_supported_ops(all);
}

void BoundGraph::require_savable() const {
  std::vector<graph::NodeId> unsavable;
  for (graph::NodeId node = 0; node < std::ssize(ops_); ++node) {
    if (ops_[node] == nullptr && !ops::refusal_of(source_.node(node)).can_be_saved) unsavable.push_back(node);
  }
  require_supported_ops(unsavable);
}

}  // namespace flatrun::runtime
