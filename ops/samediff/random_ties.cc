#include "ops/samediff/random_ties.h"

#include <map>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::ops::samediff {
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

Op knowing_its_dropout(Op op, TensorId dropout) {
  op.lower = [lower = op.lower, dropout](graph::Node node, Program& program, const Values& inputs) {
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

void tie_random_ops(const graph::Graph& graph, std::span<const Op* const> ops, Ties& ties) {
  Dropouts dropouts;
  std::vector<NodeId> gradients;
  for (NodeId id = 0; id < std::ssize(ops); ++id) {
    const graph::Node& node = graph.node(id);
    const bool has_result = !node.outputs.empty() && node.outputs[0] != kNone;
    if (node.dialect != graph::Dialect::kSameDiff || ops[id] == nullptr || !has_result) continue;
    const std::string_view name = ops[id]->names[0];
    if (name == "set_seed" && ties.seeding == kNone) {
      ties.seeding = id;
      ties.stored_seed = stored_seed_of(graph, node);
    }
    if (node.inputs.empty()) continue;
    if (name == "dropout" || name == "dropout_inverted" || name == "alpha_dropout") dropouts.add(node);
    if (name == "dropout_bp" || name == "alpha_dropout_bp") gradients.push_back(id);
  }
  for (const NodeId id : gradients) {
    const TensorId dropout = dropouts.find(graph.node(id));
    if (dropout == kNone) continue;
    ties.ops.emplace(id, knowing_its_dropout(*ops[id], dropout));
    if (dropout != kSeveral) ties.awaited.emplace(id, dropout);
  }
}

}  // namespace flatrun::ops::samediff
