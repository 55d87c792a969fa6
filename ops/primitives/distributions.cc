#include "ops/primitives/distributions.h"

#include "graph/base/check.h"

namespace flatrun::ops {
namespace {

void require_key(const TensorType& type) { require_type(type, {DType::kInt64, {}}, "the key"); }

// Of inputs that are a float64 parameter for each draw, and the key.
const Shape& parameters_shape(const Types& inputs, std::string_view what) {
  require_key(inputs.at(1));
  require_type(inputs[0], {DType::kFloat64, inputs[0].shape}, what);
  return inputs[0].shape;
}

}  // namespace

TensorType Uniform::infer(const Types& inputs) const {
  require_key(inputs.at(0));
  require(type.dtype == DType::kFloat32 || type.dtype == DType::kFloat64,
          "uniform random numbers must be float32 or float64, found {}", type.dtype);
  return type;
}

TensorType Permutation::infer(const Types& inputs) const {
  require_key(inputs.at(0));
  return {DType::kInt64, {count}};
}

TensorType Binomial::infer(const Types& inputs) const {
  require(trials >= 0, "the number of trials must not be negative, found {}", trials);
  return {DType::kInt64, parameters_shape(inputs, "the probabilities")};
}

TensorType Gamma::infer(const Types& inputs) {
  return {DType::kFloat64, parameters_shape(inputs, "the shape parameters")};
}

TensorType Poisson::infer(const Types& inputs) { return {DType::kInt64, parameters_shape(inputs, "the rates")}; }

}  // namespace flatrun::ops
