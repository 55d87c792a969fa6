// The ops of com.microsoft that ONNX Runtime's quantisers and optimiser write.
#include "ops/onnx/quantization.h"
#include "ops/onnx/operands.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

constexpr DType kFloat = DType::kFloat32;

// The integers at this index, with the scale and the zero point that follow them.
Quantized quantized_input(const Call& op, std::size_t index) {
  return {op.input(index), op.input(index + 1), zero_point(op, index + 2, op.input(index).dtype())};
}

Value real_input(const Call& op, std::size_t index) {
  const auto [integers, scale, zero] = quantized_input(op, index);
  require(scale.size() == 1 && zero.size() == 1, "input {} must have one scale and one zero point, found {} and {}",
          index, scale.shape(), zero.shape());
  return dequantize({integers, reshape(scale, {}), reshape(zero, {})});
}

template <Value (*kFunction)(const Call&, Value)>
Value qlinear_unary(const Call& op) {
  return quantize_result(op, kFunction(op, real_input(op, 0)), 3, op.input(0).dtype());
}

template <BinaryOp kOp>
Value qlinear_binary(const Call& op) {
  return quantize_result(op, binary(kOp, real_input(op, 0), real_input(op, 3)), 6, op.input(0).dtype());
}

Value logistic(const Call& /*op*/, Value x) { return sigmoid(x); }

Value leaky_relu(const Call& op, Value x) { return unary(UnaryOp::kLeakyRelu, x, op.float_attr("alpha", 0.01F)); }

Value softmax_of_opset(const Call& op, Value x) {
  const Int axis = x.axis(op.int_attr("axis", -1));
  return op.int_attr("opset") >= 13 ? softmax(x, axis) : reshape(softmax(as_matrix(x, axis), 1), x.shape());
}

Value global_average(const Call& op, Value x) {
  require(x.rank() >= 3, "an image needs a batch axis, spatial axes and channels, found {}", x.shape());
  return mean(x, op.flag("channels_last") ? axis_range(1, x.rank() - 1) : axis_range(2, x.rank()));
}

Value average_pool(const Call& op, Value x) {
  if (op.flag("channels_last")) return window_averages(op, x);
  return to_channels_first(window_averages(op, to_channels_last(x)));
}

Value qlinear_concat(const Call& op) {
  require(op.input_count() >= 5 && op.input_count() % 3 == 2,
          "expected a scale and a zero point, then three inputs for each part, found {} inputs", op.input_count());
  Values parts;
  for (std::size_t index = 2; index < op.input_count(); index += 3) {
    parts.push_back(quantize_result(op, real_input(op, index), 0, op.input(index).dtype()));
  }
  return concat(parts, op.int_attr("axis"));
}

Value qlinear_where(const Call& op) {
  return quantize_result(op, where(op.input(0), real_input(op, 1), real_input(op, 4)), 7, op.input(1).dtype());
}

Value dynamic_quantize_matmul(const Call& op) {
  return plus_optional_bias(op, 4, scaled_matmul(quantize_dynamically(op.input(0)), quantized_input(op, 1)));
}

Value matmul_integer_to_float(const Call& op) {
  const auto factor = [&](std::size_t side) {
    return Quantized{op.input(side), op.input(2 + side), zero_point(op, 4 + side, op.input(side).dtype())};
  };
  return cast(plus_optional_bias(op, 6, scaled_matmul(factor(0), factor(1))), op.input(2).dtype());
}

Value qgemm(const Call& op) {
  Quantized a = quantized_input(op, 0);
  Quantized b = quantized_input(op, 3);
  require(a.integers.rank() == 2 && b.integers.rank() == 2, "expected matrices, found {} and {}", a.integers.shape(),
          b.integers.shape());
  if (op.flag("transA")) a.integers = transposed(a.integers);
  if (op.flag("transB")) b.integers = transposed(b.integers);
  a.scale = a.scale * op.float_attr("alpha", 1);
  const Value y = scaled_matmul(a, b, op.optional_input(6));
  return op.has_input(7) && op.has_input(8) ? quantize_result(op, y, 7, op.input(8).dtype()) : y;
}

}  // namespace

void add_microsoft_quantization(Ops& ops) {
  ops.add("com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul);
  ops.add("com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float);
  ops.add("com.microsoft.QGemm", qgemm);
  ops.add("com.microsoft.QLinearAdd", qlinear_binary<BinaryOp::kAdd>);
  ops.add("com.microsoft.QLinearMul", qlinear_binary<BinaryOp::kMultiply>);
  ops.add("com.microsoft.QLinearConcat", qlinear_concat);
  ops.add("com.microsoft.QLinearWhere", qlinear_where);
  ops.add("com.microsoft.QLinearSigmoid", qlinear_unary<logistic>);
  ops.add("com.microsoft.QLinearLeakyRelu", qlinear_unary<leaky_relu>);
  ops.add("com.microsoft.QLinearSoftmax", qlinear_unary<softmax_of_opset>);
  ops.add("com.microsoft.QLinearGlobalAveragePool", qlinear_unary<global_average>);
  ops.add("com.microsoft.QLinearAveragePool", qlinear_unary<average_pool>);
}

}  // namespace flatrun::ops::onnx
