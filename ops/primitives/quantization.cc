#include "ops/primitives/quantization.h"

#include <algorithm>

#include "graph/base/check.h"

namespace flatrun::ops {
namespace {

void require_bytes(const TensorType& type, std::string_view what) {
  require(is_byte(type.dtype), "{} must be int8 or uint8, found {}", what, type);
}

void check_parameters(const Types& inputs) {
  const Shape& x = inputs.at(0).shape;
  require_type(inputs.at(1), {DType::kFloat32, inputs.at(1).shape}, "the scale");
  require_bytes(inputs.at(2), "the zero point");
  require(broadcasts_to(inputs[1].shape, x) && broadcasts_to(inputs[2].shape, x),
          "the scale {} and the zero point {} must broadcast to {}", inputs[1].shape, inputs[2].shape, x);
}

Shape product_shape(const Window& window, Int groups, const Shape& x, const Shape& weights) {
  require(weights.size() == window.size.size() + 2 && batch_of(weights) == window.size,
          "weights of shape {} do not have the kernel size {}", weights, window.size);
  require(groups > 0 && weights.back() % groups == 0, "cannot split {} columns into {} groups", weights.back(), groups);
  require(!x.empty() && x.back() % groups == 0 && x.back() / groups == weights.end()[-2],
          "cannot multiply {} by {}: the inner dimensions differ", x, weights);
  if (window.size.empty()) return join({x.begin(), x.end() - 1}, {weights.back()});
  return join(join({x[0]}, window.positions(spatial_extents(x))), {weights.back()});
}

}  // namespace

TensorType Quantize::infer(const Types& inputs) {
  check_parameters(inputs);
  require_type(inputs[0], {DType::kFloat32, inputs[0].shape}, "the input");
  return {inputs[2].dtype, inputs[0].shape};
}

TensorType Dequantize::infer(const Types& inputs) {
  check_parameters(inputs);
  require_same_dtype(inputs[0], inputs[2]);
  return {DType::kFloat32, inputs[0].shape};
}

TensorType IntegerProduct::infer(const Types& inputs) const {
  require_bytes(inputs.at(kX), "the input");
  require_bytes(inputs.at(kWeights), "the weights");
  const Shape shape = product_shape(window, groups, inputs[kX].shape, inputs[kWeights].shape);
  require_type(inputs.at(kZero), {inputs[kX].dtype, {}}, "the input's zero point");
  const Int zeros = inputs.at(kWeightZeros).shape == Shape{1} ? 1 : shape.back();
  require_type(inputs[kWeightZeros], {inputs[kWeights].dtype, {zeros}}, "the weights' zero point");
  if (dtype == DType::kInt32) {
    require(inputs.size() == kScales && activation.op == UnaryOp::kIdentity, "int32 sums have no epilogue");
    return {dtype, shape};
  }
  require(dtype == DType::kFloat32 || is_byte(dtype), "an integer product cannot give {}", dtype);
  require_type(inputs.at(kScales), {DType::kFloat32, {shape.back()}}, "the scales");
  require_type(inputs.at(kBias), {DType::kFloat32, {shape.back()}}, "the bias");
  if (inputs.size() > kResidual) require_type(inputs[kResidual], {DType::kFloat32, shape}, "the residual");
  return {dtype, shape};
}

}  // namespace flatrun::ops
