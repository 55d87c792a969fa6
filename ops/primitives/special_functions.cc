#include "ops/primitives/special_functions.h"

#include <array>

#include "graph/base/check.h"

namespace flatrun::ops {
namespace {

std::size_t operand_count(SpecialOp op) {
  if (op == SpecialOp::kLogGamma || op == SpecialOp::kDigamma) return 1;
  return op == SpecialOp::kBeta ? 3 : 2;
}

}  // namespace

std::string_view name_of(SpecialOp op) {
  return std::array{
      "LogGamma", "Digamma", "Polygamma", "Zeta", "LowerGamma", "UpperGamma", "Beta"}[static_cast<int>(op)];
}

TensorType Special::infer(const Types& inputs) const {
  require(inputs.size() == operand_count(op), "{} takes {} inputs, found {}", name_of(op), operand_count(op),
          inputs.size());
  TensorType result = inputs[0];
  require_float(result);
  for (const TensorType& input : inputs) {
    require_same_dtype(result, input);
    result.shape = broadcast_shapes(result.shape, input.shape);
  }
  return result;
}

}  // namespace flatrun::ops
