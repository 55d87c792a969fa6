#include "ops/primitives/dynamic_quantization.h"

#include "graph/base/check.h"
#include "ops/primitives/quantization.h"

namespace flatrun::ops {

TensorType DynamicGrid::infer(const Types& inputs) {
  require(inputs.at(0).dtype == DType::kFloat32, "the input must be float32, found {}", inputs[0]);
  return {DType::kFloat32, {2}};
}

Types QuantizedLstm::infer(const Types& inputs) const {
  const TensorType& weights = inputs.at(Recurrence::kRecurrent);
  require(is_byte(weights.dtype), "the recurrent weights must be int8 or uint8, found {}", weights);
  require_type(inputs[Recurrence::kProjected], {DType::kFloat32, inputs[Recurrence::kProjected].shape}, "the gates");
  Types as_floats = inputs;
  as_floats[Recurrence::kRecurrent].dtype = DType::kFloat32;
  Types results = lstm.infer(as_floats);
  require_supported(weights.shape[0] <= IntegerProduct::kSafeDepth, "sums over {} units could overflow int32",
                    weights.shape[0]);
  require_type(inputs.at(kScales), {DType::kFloat32, {weights.shape[1]}}, "the scales");
  require_type(inputs.at(kZeros), {weights.dtype, {weights.shape[1]}}, "the zero points");
  return results;
}

}  // namespace flatrun::ops
