#include "ops/onnx/quantization.h"

#include <algorithm>

#include "ops/onnx/narrow_types.h"
#include "ops/onnx/operands.h"
#include "ops/onnx/window.h"

namespace flatrun::ops::onnx {
namespace {

constexpr DType kFloat = DType::kFloat32;

// Calls convert(x, scale, zero) with the parameters of each block of x beside it.
template <class Convert>
Value by_blocks(Value x, Value scale, Value zero, Int axis, Int block_size, const Convert& convert) {
  Shape blocks = x.shape();
  blocks[axis] = ceil_divide(blocks[axis], block_size);
  require(scale.shape() == blocks, "blocks of {} in {} need a scale of shape {}, found {}", block_size, x.shape(),
          blocks, scale.shape());
  const Int length = std::min(block_size, x.extent(axis));
  const Value whole = with_extent(x, axis, blocks[axis] * length);
  blocks.insert(blocks.begin() + axis + 1, length);
  const Value y = convert(reshape(whole, blocks), unsqueeze(scale, {axis + 1}),
                          zero.size() == 1 ? reshape(zero, {}) : unsqueeze(zero, {axis + 1}));
  return with_extent(reshape(y, whole.shape()), axis, x.extent(axis));
}

// Calls convert(x, scale, zero) with parameters that broadcast: for the tensor, along an axis, or for blocks.
template <class Convert>
Value with_parameters(const Call& op, Value x, Value scale, Value zero, const Convert& convert) {
  const Int axis = op.int_attr("axis", 1);
  const Int block_size = op.int_attr("block_size", 0);
  require(block_size >= 0, "the block size must not be negative, found {}", block_size);
  require(zero.size() == 1 || zero.shape() == scale.shape(), "the scale has shape {}, but the zero point {}",
          scale.shape(), zero.shape());
  if (scale.size() == 1 && scale.rank() <= 1) return convert(x, reshape(scale, {}), reshape(zero, {}));
  if (block_size > 0) return by_blocks(x, scale, zero, x.axis(axis), block_size, convert);
  require(scale.shape() == Shape{x.extent(axis)}, "axis {} of {} needs one scale for each of its positions, found {}",
          axis, x.shape(), scale.shape());
  return convert(x, along_axis(scale, axis, x.rank()), along_axis(zero, axis, x.rank()));
}

// The zero points of 8-bit floats are 0 in practice. Without them -0 keeps its sign, and weights stay 16-bit floats.
Value shifted(Value x, BinaryOp op, Value zero) {
  constexpr Int kMostToRead = 1 << 16;
  const bool is_zero = zero.is_constant() && zero.size() <= kMostToRead &&
                       std::ranges::all_of(zero.read_floats(), [](double each) { return each == 0; });
  return is_zero ? x : binary(op, x, cast(zero, x.dtype()));
}

Value quantize_linear(const Call& op) {
  const graph::NarrowType* narrow = graph::find_narrow_type(op.int_attr("output_dtype", 0));
  const DType dtype = narrow != nullptr
                          ? narrow->held_in
                          : dtype_attr(op, "output_dtype", op.has_input(2) ? op.input(2).dtype() : DType::kUInt8);
  if (op.input(1).dtype() != DType::kInt32) require_float(op.input(1).type(), "the scale");
  const Value scales = to_float(op.input(1));
  const DType precision = dtype_attr(op, "precision", scales.dtype());
  const auto rounded = [&](Value x) { return op.program().keep_rounded(cast(x, precision)); };
  const auto convert = [&](Value x, Value scale, Value zero) {
    if (narrow != nullptr && is_float(dtype)) {
      return round_to(*narrow, shifted(cast(rounded(x / scale), kFloat), BinaryOp::kAdd, zero), op);
    }
    op.ignore("saturate");  // it is for 8-bit floats
    return narrow != nullptr ? saturate_to(*narrow, quantize(x, scale, zero)) : quantize(x, scale, zero);
  };
  return with_parameters(op, rounded(op.input(0)), rounded(scales), zero_point(op, 2, dtype), convert);
}

Value dequantize_linear(const Call& op) {
  const Value x = op.input(0);
  require_float(op.input(1).type(), "the scale");
  const DType dtype = dtype_attr(op, "output_dtype", op.input(1).dtype());
  require(is_float(dtype), "the result must be a float, found {}", dtype);
  const bool is_minifloat = narrow_input_type(op) != nullptr && is_float(x.dtype());
  const auto convert = [&](Value q, Value scale, Value zero) {
    if (!is_minifloat) return dequantize({q, scale, zero});
    return shifted(cast(q, scale.dtype()), BinaryOp::kSubtract, zero) * scale;
  };
  const Value scales = cast(op.input(1), is_half(dtype) ? kFloat : dtype);
  return cast(with_parameters(op, x, scales, zero_point(op, 2, x.dtype()), convert), dtype);
}

Values dynamic_quantize_linear(const Call& op) {
  const auto [integers, scale, zero] = quantize_dynamically(op.input(0));
  return {integers, scale, zero};
}

// Shapes a scale or a zero point to broadcast against its factor. It may not vary along the axis that is summed over.
Value for_factor(Value parameter, Value factor, bool is_left) {
  if (parameter.size() == 1) return reshape(parameter, {});
  const Value shaped = parameter.rank() == 1 ? along_axis(parameter, is_left ? 0 : 1, 2) : parameter;
  require(broadcasts_to(shaped.shape(), factor.shape()) && shaped.extent(is_left ? -1 : -2) == 1,
          "a matrix of shape {} needs one scale and zero point, or one for each {}, found {}", factor.shape(),
          is_left ? "row" : "column", parameter.shape());
  return shaped;
}

Value matmul_sums(Value a, Value a_zero, Value b, Value b_zero, DType dtype) {
  return integer_matmul(a, for_factor(a_zero, a, true), b, for_factor(b_zero, b, false), dtype);
}

Value matmul_integer(const Call& op) {
  const Value a = op.input(0);
  const Value b = op.input(1);
  return matmul_sums(a, zero_point(op, 2, a.dtype()), b, zero_point(op, 3, b.dtype()), DType::kInt32);
}

Value qlinear_matmul(const Call& op) {
  const Value y = scaled_matmul({op.input(0), op.input(1), op.input(2)}, {op.input(3), op.input(4), op.input(5)});
  return quantize_result(op, y, 6, op.input(7).dtype());
}

Value for_filters(Value parameter, Value weights) {
  require(parameter.size() == 1 || parameter.shape() == Shape{weights.extent(0)},
          "weights of shape {} need one scale and zero point, or one for each filter, found {}", weights.shape(),
          parameter.shape());
  return flatten(parameter);
}

// Channels-last.
Value conv_sums(const Call& op, Value x, Value zero, Value weights, Value weight_zeros, DType dtype) {
  const Value image = to_channels_last(x);
  return integer_conv(image, zero, weights, for_filters(weight_zeros, weights), read_conv_window(op, image, weights),
                      op.int_attr("group", 1), dtype);
}

Value conv_integer(const Call& op) {
  const Value x = op.input(0);
  const Value weights = op.input(1);
  return to_channels_first(
      conv_sums(op, x, zero_point(op, 2, x.dtype()), weights, zero_point(op, 3, weights.dtype()), DType::kInt32));
}

Value scale_sums(Value sums, Value scales, Value bias) {
  if (!bias) return sums * scales;
  require(bias.dtype() == DType::kInt32 && broadcasts_to(bias.shape(), sums.shape()),
          "the bias must be int32 and broadcast to {}, found {}", sums.shape(), bias.type());
  return sums * scales + cast(bias, kFloat) * scales;
}

Value qlinear_conv(const Call& op) {
  const Value weights = op.input(3);
  const Value sums = conv_sums(op, op.input(0), op.input(2), weights, op.input(5), kFloat);
  const Value scales = one_number(op.input(1), "the input's scale") * for_filters(op.input(4), weights);
  return to_channels_first(quantize_result(op, scale_sums(sums, scales, op.optional_input(8)), 6, op.input(7).dtype()));
}

}  // namespace

Value zero_point(const Call& op, std::size_t index, DType dtype) {
  if (!op.has_input(index)) return scalar(op.program(), dtype, 0);
  require(op.input(index).dtype() == dtype, "the zero point must be {}, found {}", dtype, op.input(index).type());
  return op.input(index);
}

Value quantize_result(const Call& op, Value y, std::size_t scale_index, DType dtype) {
  return quantize(y, cast(one_number(op.input(scale_index), "the result's scale"), kFloat),
                  one_number(zero_point(op, scale_index + 1, dtype), "the result's zero point"));
}

Value scaled_matmul(const Quantized& a, const Quantized& b, Value bias) {
  // Scales that vary have an axis for rows and one for columns, so the sums need both.
  if (b.integers.rank() == 1) {
    return squeeze(scaled_matmul(a, {unsqueeze(b.integers, {1}), b.scale, b.zero}, bias), {-1});
  }
  if (a.integers.rank() == 1) {
    return squeeze(scaled_matmul({unsqueeze(a.integers, {0}), a.scale, a.zero}, b, bias), {-2});
  }
  const Value sums = matmul_sums(a.integers, a.zero, b.integers, b.zero, kFloat);
  const Value scales =
      cast(for_factor(a.scale, a.integers, true), kFloat) * cast(for_factor(b.scale, b.integers, false), kFloat);
  return scale_sums(sums, scales, bias);
}

void add_quantization(Ops& ops) {
  ops.add("QuantizeLinear", quantize_linear);
  ops.add("com.microsoft.QuantizeLinear", quantize_linear);
  ops.add("DequantizeLinear", dequantize_linear);
  ops.add("com.microsoft.DequantizeLinear", dequantize_linear);
  ops.add("DynamicQuantizeLinear", dynamic_quantize_linear);
  ops.add("MatMulInteger", matmul_integer);
  ops.add("ConvInteger", conv_integer);
  ops.add("QLinearMatMul", qlinear_matmul);
  ops.add("QLinearConv", qlinear_conv);
}

}  // namespace flatrun::ops::onnx
