#include "ops/primitives/weighted_gather.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType WeightedGather::infer(const Types& inputs) const {
  TensorType result = Gather{axis}.infer(inputs);
  const Shape& taps = inputs[1].shape;
  require_float(inputs[0]);
  require_type(inputs.at(2), {result.dtype, taps}, "the weights");
  require(!taps.empty() && taps[0] > 0, "indices of shape {} have no taps", taps);
  result.shape.erase(result.shape.begin() + axis);
  return result;
}

}  // namespace flatrun::ops
