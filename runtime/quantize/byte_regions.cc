#include "runtime/quantize/byte_regions.h"

#include <algorithm>
#include <set>

#include "graph/tensor/dtype.h"
#include "ops/primitives/layers.h"
#include "ops/primitives/reduction.h"

namespace flatrun::runtime::quantize {
namespace {

using graph::kNone;
using graph::NodeId;
using graph::TensorId;

// What a node does. One that does several of these is the last of them.
enum class Kind : std::uint8_t {
  kSelects,  // its result has only values of its inputs
  kAdds,
  kScales,
  kBends,  // any other elementwise function
  kAverages,
  kConvolves,
  kOther,
};

bool is_elementwise(Kind kind) { return kind >= Kind::kAdds && kind <= Kind::kBends; }

Kind kind_of(const ops::Primitive& primitive) {
  if (primitive.as<ops::Conv>() != nullptr) return Kind::kConvolves;
  if (const auto* pool = primitive.as<ops::Pool>()) {
    return pool->op == ops::PoolOp::kMax ? Kind::kSelects : Kind::kAverages;
  }
  if (const auto* binary = primitive.as<ops::Binary>()) {
    if (binary->op == ops::BinaryOp::kAdd || binary->op == ops::BinaryOp::kSubtract) return Kind::kAdds;
    return binary->op == ops::BinaryOp::kMultiply ? Kind::kScales : Kind::kBends;
  }
  if (primitive.as<ops::Unary>() != nullptr || primitive.as<ops::Select>() != nullptr) return Kind::kBends;
  if (const auto* reduce = primitive.as<ops::Reduce>()) {
    return reduce->op == ops::ReduceOp::kMean ? Kind::kAverages : Kind::kOther;
  }
  return primitive.takes_any_dtype() ? Kind::kSelects : Kind::kOther;
}

class Regions {
 public:
  Regions(const graph::Graph& graph, const graph::GraphEditor& editor, const Trace& trace)
      : graph_(graph), editor_(editor), trace_(trace) {
    std::vector<NodeId> order;
    for (const ops::Instruction* step : trace.program->instructions) {
      if (step->origin == nullptr || step->outputs.empty() || !trace.is_activation(step->outputs[0])) continue;
      const auto node = static_cast<NodeId>(step->origin - graph.nodes().data());
      const auto [kind, is_new] = kinds_.emplace(node, Kind::kSelects);
      kind->second = std::max(kind->second, kind_of(step->primitive));
      if (is_new) order.push_back(node);
    }
    for (const NodeId node : order) follow(node);
  }

  std::map<TensorId, ByteTensor> find(const std::vector<Product>& products) && {
    for (const Product& product : products) add(product.input, product.input);
    while (!pending_.empty()) extend_back(pending_.extract(pending_.begin()).value());
    std::set<std::pair<TensorId, NodeId>> multiplied;
    for (const Product& product : products) multiplied.emplace(product.input, product.node);
    for (auto& [tensor, bytes] : bytes_) {
      for (const NodeId reader : editor_.readers(tensor)) {
        const bool is_in_region =
            origins_.contains(tensor) && kinds_.contains(reader) && kinds_[reader] != Kind::kOther;
        if (is_in_region || multiplied.contains({tensor, reader})) bytes.readers.push_back(reader);
      }
    }
    return std::move(bytes_);
  }

 private:
  // For a tensor that follows from convolutions by the ops that byte kernels have.
  struct Origin {
    TensorId root;   // the earliest tensor of which it is an elementwise function
    bool is_linear;  // it is a convolution's result, at most scaled and shifted
  };

  std::vector<TensorId> activations_into(NodeId node) const {
    std::vector<TensorId> inputs = graph_.node(node).inputs;
    std::erase_if(inputs, [&](TensorId input) {
      const ops::Value value = input == kNone ? ops::Value() : trace_.values[input];
      return !value || !trace_.is_activation(value) || !is_float(value.dtype());
    });
    return inputs;
  }

  void follow(NodeId node) {
    const Kind kind = kinds_[node];
    const std::vector<TensorId> inputs = activations_into(node);
    const auto has_origin = [&](TensorId input) { return origins_.contains(input); };
    if (kind == Kind::kOther || inputs.empty()) return;
    if (kind != Kind::kConvolves && !std::ranges::all_of(inputs, has_origin)) return;
    const auto has_same_root = [&](TensorId input) { return origins_[input].root == origins_[inputs[0]].root; };
    for (const TensorId output : graph_.node(node).outputs) {
      if (output == kNone) continue;
      if (is_elementwise(kind) && std::ranges::all_of(inputs, has_same_root)) {
        const Origin before = origins_[inputs[0]];
        origins_[output] = {before.root, before.is_linear && kind != Kind::kBends && inputs.size() == 1};
      } else {
        origins_[output] = {output, kind == Kind::kConvolves};
      }
    }
  }

  void add(TensorId tensor, TensorId grid_of) {
    if (bytes_.try_emplace(tensor, ByteTensor{grid_of}).second) pending_.insert(tensor);
  }

  void extend_back(TensorId tensor) {
    if (!origins_.contains(tensor)) return;
    const TensorId root = origins_[tensor].root;
    const NodeId node = graph_.variable(root).producer;
    const Kind kind = kinds_[node];
    if (kind == Kind::kConvolves || (root != tensor && !is_elementwise(kind))) return;
    bool can_fuse = kind == Kind::kAdds;
    for (const TensorId input : activations_into(node)) {
      const bool has_one_reader = editor_.readers(input).size() == 1;
      if (can_fuse && has_one_reader && origins_[input].is_linear) {
        can_fuse = false;  // the other input becomes this convolution's residual
      } else {
        add(input, kind == Kind::kSelects && has_one_reader ? bytes_[tensor].grid_of : input);
      }
    }
  }

  const graph::Graph& graph_;
  const graph::GraphEditor& editor_;
  const Trace& trace_;
  std::map<NodeId, Kind> kinds_;  // of the nodes that compute with activations
  std::map<TensorId, Origin> origins_;
  std::map<TensorId, ByteTensor> bytes_;
  std::set<TensorId> pending_;
};

}  // namespace

std::map<TensorId, ByteTensor> find_byte_tensors(const graph::Graph& graph, const graph::GraphEditor& editor,
                                                 const Trace& trace, const std::vector<Product>& products) {
  return Regions(graph, editor, trace).find(products);
}

}  // namespace flatrun::runtime::quantize
