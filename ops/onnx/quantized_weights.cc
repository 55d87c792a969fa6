// The ops of flatrun's own domain, which the quantiser writes. ops/quantized_nodes.h describes them.
#include <cmath>

#include "ops/expr/block_quantization.h"
#include "ops/expr/packing.h"
#include "ops/expr/quantization.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

Value round_to_bytes(const Call& op) {
  require_float(op.input(0).type());
  const Value x = cast(op.input(0), DType::kFloat32);
  if (!has_attr(op, "scale")) return cast(dequantize(quantize_dynamically(x)), op.input(0).dtype());
  const double step = op.float_attr("scale");
  const Int zero_point = op.int_attr("zero_point");
  require(step > 0 && std::isfinite(step), "the scale must be finite and above 0, found {}", step);
  require(zero_point >= 0 && zero_point <= 255, "the zero point must be from 0 to 255, found {}", zero_point);
  const Value scale = scalar(op.program(), DType::kFloat32, step);
  const Value zero = scalar(op.program(), DType::kUInt8, static_cast<double>(zero_point));
  return cast(dequantize({quantize(x, scale, zero), scale, zero}), op.input(0).dtype());
}

Value dequantize_stored_blocks(const Call& op) {
  const Int width = op.int_attr("bits");
  const Int block_size = op.int_attr("block_size");
  const Int depth = op.int_attr("depth");
  require(width == 4 || width == 8, "the codes must have 4 or 8 bits, found {}", width);
  require(depth > 0 && block_size > 0, "depth and block_size must be positive, found {} and {}", depth, block_size);
  const auto bits = static_cast<int>(width);
  const Value codes = op.input(0);
  const Shape blocks{codes.extent(0), ceil_divide(depth, block_size)};
  const auto require_packed = [&](Value bytes, Int count, std::string_view what) {
    require_type(bytes.type(), {DType::kUInt8, {blocks[0], ceil_divide(count, 8 / bits)}}, what);
  };
  require_packed(codes, checked_multiply(blocks[1], block_size), "the codes");
  Value scales = op.input(1);
  require_float(scales.type(), "the scales");
  // A broadcast this large would not be folded, and kernels need constant scales.
  if (blocks[0] > 0 && scales.shape() == Shape{blocks[0], 1}) scales = concat(Values(blocks[1], scales), 1);
  require(scales.shape() == blocks, "the scales must have the shape {}, or one column, found {}", blocks,
          scales.shape());
  Value zeros = scalar(op.program(), DType::kUInt8, 1 << (bits - 1));
  if (op.has_input(2)) {
    require_packed(op.input(2), blocks[1], "the zero points");
    zeros = unpack_bits(op.input(2), bits, blocks[1]);
  }
  const Value weights =
      dequantize_blocks({codes, scales, zeros, bits, block_size, depth, /*allows_byte_activations=*/true});
  return cast(weights, dtype_attr(op, "output_dtype", DType::kFloat32));
}

}  // namespace

void add_quantized_weights(Ops& ops) {
  ops.add("flatrun.DequantizeBlocks", dequantize_stored_blocks);
  ops.add("flatrun.RoundToBytes", round_to_bytes);
}

}  // namespace flatrun::ops::onnx
