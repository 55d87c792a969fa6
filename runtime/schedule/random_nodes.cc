#include "runtime/schedule/random_nodes.h"

#include <utility>

#include "graph/base/check.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::NodeId;
using graph::TensorId;

constexpr TensorId kSeveral = -2;

Int seed_of(const graph::Node& node) { return node.ints.empty() ? 0 : node.ints[0]; }

// A graph's dropouts, by what their gradient ops have in common with them.
class Dropouts {
 public:
  void add(const graph::Node& dropout) {
    for (const TensorId input : {dropout.inputs[0], kAnyInput}) {
      const auto [entry, is_new] = results_.emplace(std::pair(input, seed_of(dropout)), dropout.outputs[0]);
      if (!is_new) entry->second = kSeveral;
    }
  }

  // The result of the one that suits best, kNone or kSeveral.
  TensorId find(const graph::Node& gradient) const {
    const TensorId input = gradient.inputs[0];
    const Int seed = seed_of(gradient);
    for (const Key& key : {Key(input, seed), Key(input, 0), Key(kAnyInput, seed)}) {
      if (const auto found = results_.find(key); found != results_.end()) return found->second;
    }
    return kNone;
  }

 private:
  using Key = std::pair<TensorId, Int>;
  static constexpr TensorId kAnyInput = kNone;

  std::map<Key, TensorId> results_;
};

ops::Op knowing_its_dropout(ops::Op op, TensorId dropout) {
  op.lower = [lower = op.lower, dropout](graph::Node node, ops::Program& program, const ops::Values& inputs) {
    require(dropout != kSeveral, "it could be the gradient of several dropouts; give each a seed of its own");
    node.attributes = {{"dropout", {dropout}}};
    return lower(node, program, inputs);
  };
  return op;
}

std::optional<Int> stored_seed_of(const graph::Graph& graph, const graph::Node& seeding) {
  if (!seeding.ints.empty()) return seeding.ints[0];
  if (seeding.inputs.empty() || seeding.inputs[0] == kNone) return std::nullopt;
  const std::optional<graph::StoredTensor>& stored = graph.variable(seeding.inputs[0]).value;
  if (!stored) return std::nullopt;
  const Tensor seed = stored->load();
  if (seed.size() != 1 || seed.dtype() == DType::kString) return std::nullopt;
  return seed.to(DType::kInt64).values<Int>()[0];
}

}  // namespace

void RandomNodes::bind(const graph::Graph& graph, std::vector<const ops::Op*>& ops) {
  Dropouts dropouts;
  std::vector<NodeId> gradients;
  for (NodeId id = 0; id < std::ssize(ops); ++id) {
    const graph::Node& node = graph.node(id);
    if (node.dialect != graph::Dialect::kSameDiff || ops[id] == nullptr || node.outputs.empty() ||
        node.outputs[0] == kNone)
      continue;
    const std::string_view name = ops[id]->names[0];
    if (name == "set_seed" && seeding_ == kNone) seeding_ = id;
    if (node.inputs.empty()) continue;
    if (name == "dropout" || name == "dropout_inverted" || name == "alpha_dropout") dropouts.add(node);
    if (name == "dropout_bp" || name == "alpha_dropout_bp") gradients.push_back(id);
  }
  if (seeding_ != kNone) stored_seed_ = stored_seed_of(graph, graph.node(seeding_));
  for (const NodeId id : gradients) {
    const TensorId dropout = dropouts.find(graph.node(id));
    if (dropout == kNone) continue;
    ops[id] = &gradient_ops_.emplace_back(knowing_its_dropout(*ops[id], dropout));
    if (dropout != kSeveral) dropouts_.emplace(id, dropout);
  }
}

TensorId RandomNodes::dropout_of(NodeId node) const {
  const auto found = dropouts_.find(node);
  return found == dropouts_.end() ? kNone : found->second;
}

}  // namespace flatrun::runtime
