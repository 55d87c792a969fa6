#include "ops/primitives/chain.h"

#include "graph/base/check.h"

namespace flatrun::ops {

std::string Chain::describe() const {
  std::string names;
  for (const Link& link : links) names += text("{}{}", names.empty() ? "" : "+", link.name());
  return names;
}

TensorType Chain::infer(const Types& inputs) const {
  require(!links.empty() && links.size() <= kMostLinks && inputs.size() <= kMostInputs,
          "a chain cannot have {} links and {} inputs", links.size(), inputs.size());
  TensorType result = inputs.at(0);
  require_float(result);
  for (const TensorType& input : inputs) result = Binary{}.infer({result, input});
  require(links[0].operand != kNothing || inputs[0] == result, "a chain cannot start with a function of {}", inputs[0]);
  for (const Link& link : links) {
    require(link.operand >= kItself && link.operand < std::ssize(inputs), "a chain has no input {}", link.operand);
    require_type(Binary{link.op}.infer({result, result}), result, "a link's result");
  }
  return result;
}

}  // namespace flatrun::ops
