#include "ops/primitives/instance_norm.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType InstanceNorm::infer(const Types& inputs) {
  const TensorType& x = inputs.at(kX);
  require(x.dtype == DType::kFloat32 && x.shape.size() >= 3, "expected a float32 image, found {}", x);
  for (std::size_t i = kScale; i < inputs.size(); ++i) {
    require_type(inputs[i], {x.dtype, {x.shape[0], x.shape.back()}}, i == kScale ? "the scale" : "the shift");
  }
  return x;
}

}  // namespace flatrun::ops
