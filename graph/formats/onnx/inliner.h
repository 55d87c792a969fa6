#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "graph/formats/onnx/control_flow.h"
#include "graph/formats/onnx/scope.h"

namespace flatrun::graph {

// Adds a model's nodes to the one flat Graph, with a copy of each subgraph and function where it is used.
class Inliner {
 public:
  // The graph must have every tensor of the model's own graph already, so that those keep their names.
  Inliner(const flatrun_onnx_Model* model, std::size_t file_size, upb_Arena* arena, OnnxTensorReader& tensors,
          Graph& graph);

  void add_node(const flatrun_onnx_Node* source, const Scope& scope, const Region& region);

  TensorId tensor(const std::string& name, const Scope& scope) const;

 private:
  using FunctionName = std::tuple<std::string, std::string>;  // as an op, and the overload

  TensorIds optional_tensors(std::span<const upb_StringView> names, const Scope& scope) const;
  int opset_of(const std::string& domain, const Scope& scope) const;
  Subgraphs read_attributes(const std::vector<Argument>& arguments, Node& node);
  Subgraph read_subgraph(const Argument& argument);
  TensorIds add_call(const Function& function, const Node& node, const std::vector<Argument>& arguments,
                     const Scope& caller, const Region& region);
  void add_nested(std::span<const flatrun_onnx_Node* const> nodes, Scope& scope, const Region& region);
  void spend(std::size_t bytes);

  upb_Arena* arena_;
  OnnxTensorReader& tensors_;
  Graph& graph_;
  Opsets opsets_;
  std::map<FunctionName, Function> functions_;
  std::size_t own_tensors_;  // of the model's graph, which come first
  int depth_ = 0;
  int open_calls_ = 0;
  std::size_t spent_ = 0;
  std::size_t budget_;
};

}  // namespace flatrun::graph
