#include "ops/primitives/distributions.h"

#include "ops/primitives/random.h"

namespace flatrun::ops {

TensorType SeededUniform::infer(const Types& inputs) const { return Uniform{type}.infer(inputs); }

TensorType Gamma::infer(const Types& inputs) {
  require_type(inputs.at(0), {DType::kFloat64, inputs[0].shape}, "the shape parameters");
  return inputs[0];
}

TensorType Poisson::infer(const Types& inputs) {
  require_type(inputs.at(0), {DType::kFloat64, inputs[0].shape}, "the rates");
  return {DType::kInt64, inputs[0].shape};
}

}  // namespace flatrun::ops
