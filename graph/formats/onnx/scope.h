// Name resolution for ONNX's subgraphs and functions.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/formats/onnx/fields.h"

namespace flatrun::graph {

// A model-local function.
struct Function {
  const flatrun_onnx_Function* source;
  std::size_t size;  // in the file
  Opsets opsets;
};

struct Scope;

// An attribute with the scope that it was written in, whose tensors it sees if it is a subgraph.
struct Argument {
  std::string name;
  const flatrun_onnx_Attribute* source;
  const Scope* scope;
};

struct FunctionCall {
  const Function* function;
  const FunctionCall* caller;  // null outside any function
  std::string prefix;          // for the names of its nodes and tensors
  std::map<std::string, Argument> arguments;
};

// The model's graph, a subgraph, or the body of a function.
struct Scope {
  const Scope* outer = nullptr;        // around a subgraph
  const FunctionCall* call = nullptr;  // that it is part of
  // Those of the model's graph keep their names, and need no entry.
  std::unordered_map<std::string, TensorId> tensors;

  // The node's attributes, with those of the call in place of references. One that the call lacks is left out.
  std::vector<Argument> arguments_of(const flatrun_onnx_Node* node) const;

  void define(const std::string& name, TensorId tensor);
  std::string qualified(const std::string& name) const { return call == nullptr ? name : call->prefix + name; }
};

}  // namespace flatrun::graph
