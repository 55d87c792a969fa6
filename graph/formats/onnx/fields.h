// Reads an ONNX model's opset imports, declared types, initializers and attributes.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "graph/formats/onnx/tensor_reader.h"
#include "graph/graph.h"

namespace flatrun::graph {

// "onnx" for the default domain.
std::string domain_name(upb_StringView domain);

// The version of each domain.
using Opsets = std::map<std::string, int>;
Opsets read_opsets(std::span<const flatrun_onnx_OperatorSet* const> sets);

// What an input or output declares. Shapes of other tensors are never read: they are often stale.
struct Declaration {
  Variable variable;
  bool is_tensor = true;  // also if it is optional, or has no type
  bool is_optional = false;
  const NarrowType* narrow_type = nullptr;  // if it has one, the variable has the dtype that holds it
};
Declaration read_declaration(const flatrun_onnx_Value* value);

// One of a narrow type is no constant, but is computed from its packed form.
struct Initializer {
  Variable variable;
  std::optional<PackedTensor> packed;
};
// Dense and sparse ones.
std::vector<Initializer> read_initializers(const flatrun_onnx_Graph* graph, OnnxTensorReader& tensors);

// A single value becomes a list of one.
Attribute read_attribute(const std::string& name, const flatrun_onnx_Attribute* source, OnnxTensorReader& tensors);

}  // namespace flatrun::graph
