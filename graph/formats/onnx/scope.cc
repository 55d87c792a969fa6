#include "graph/formats/onnx/scope.h"

#include "graph/base/check.h"
#include "graph/formats/onnx/protobuf.h"

namespace flatrun::graph {

std::vector<Argument> Scope::arguments_of(const flatrun_onnx_Node* node) const {
  std::vector<Argument> arguments;
  for (const flatrun_onnx_Attribute* attribute : repeated(flatrun_onnx_Node_attributes, node)) {
    const std::string name = to_text(flatrun_onnx_Attribute_name(attribute));
    const std::string reference = to_text(flatrun_onnx_Attribute_reference(attribute));
    if (reference.empty()) {
      arguments.push_back({name, attribute, this});
      continue;
    }
    require_intact(call != nullptr, "the attribute '{}' refers to '{}' outside any function", name, reference);
    const auto given = call->arguments.find(reference);
    if (given != call->arguments.end()) arguments.push_back({name, given->second.source, given->second.scope});
  }
  return arguments;
}

void Scope::define(const std::string& name, TensorId tensor) {
  require_intact(tensors.emplace(name, tensor).second, "two tensors are named '{}'", name);
}

}  // namespace flatrun::graph
