#include "runtime/schedule/custom_ops.h"

#include <algorithm>

#include "graph/base/check.h"
#include "ops/primitives/custom.h"

namespace flatrun::runtime {
namespace {

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return Tensor::of<T>({std::ssize(values)}, values);
}

Tensor value_of(const graph::Attribute& attribute) {
  require_supported(attribute.tensors.size() <= 1,
                    "the attribute '{}' is a list of tensors, which a custom op cannot take", attribute.name);
  if (!attribute.tensors.empty()) return attribute.tensors[0].load().clone();
  if (!attribute.floats.empty()) return vector_of(attribute.floats);
  if (!attribute.strings.empty()) return vector_of(attribute.strings);
  return attribute.bools.empty() ? vector_of(attribute.ints) : vector_of(attribute.bools);
}

CustomNode describe(const graph::Node& node) {
  CustomNode described{.name = node.name, .arguments = {node.ints, node.floats, node.bools, node.dtypes}};
  for (const graph::Attribute& attribute : node.attributes) described.attributes[attribute.name] = value_of(attribute);
  return described;
}

}  // namespace

ops::Op bind_custom_op(const CustomOp& op, const graph::Node& node) try {
  const auto described = std::make_shared<const CustomNode>(describe(node));
  const ops::Custom::Function compute = [described, compute = op.compute](auto inputs, auto outputs) {
    compute(*described, inputs, outputs);
  };
  const auto lower = [described, compute, infer = op.infer](const graph::Node&, ops::Program& program,
                                                            ops::Values inputs) {
    ops::Types types;
    for (ops::Value& input : inputs) {
      if (!input) input = program.constant(Tensor());
      types.push_back(input.type());
    }
    const ops::Types results = infer(*described, types);
    for (const ops::Types& side : {types, results}) {
      require_supported(std::ranges::count(side, DType::kString, &TensorType::dtype) == 0,
                        "a custom op cannot take or make strings");
    }
    return program.emit(ops::Custom{&compute, results}, inputs);
  };
  return ops::adopt_for(node, {"custom", {op.name}, lower});
} catch (...) {
  rethrow_in(node.label());
}

}  // namespace flatrun::runtime
