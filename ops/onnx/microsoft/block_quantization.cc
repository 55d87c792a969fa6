// The ops of com.microsoft whose weights are quantised in blocks.
#include "ops/expr/block_quantization.h"

#include "ops/expr/packing.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

Value matmul_nbits(const Call& op) {
  const Int depth = op.int_attr("K");
  const Int columns = op.int_attr("N");
  const Int width = op.int_attr("bits", 4);
  const Int block_size = op.int_attr("block_size");
  const bool allows_bytes = op.int_attr("accuracy_level", 0) == 4;
  require_supported(width == 2 || width == 4 || width == 8, "the weights must have 2, 4 or 8 bits, found {}", width);
  require_supported(!op.flag("weight_prepacked"), "weights that are prepacked for a GPU are not supported");
  require_supported(!op.has_input(4), "the input g_idx is not supported");
  require(depth > 0 && columns > 0 && block_size > 0, "K, N and block_size must be positive, found {}, {} and {}",
          depth, columns, block_size);
  const auto bits = static_cast<int>(width);
  const Int blocks = ceil_divide(depth, block_size);
  const auto as_rows = [&](Value bytes, Int count) { return reshape(bytes, {columns, ceil_divide(count, 8 / bits)}); };

  Value zeros = op.optional_input(3);
  if (!zeros) {
    zeros = scalar(op.program(), DType::kUInt8, 1 << (bits - 1));
  } else {
    zeros =
        is_float(zeros.dtype()) ? reshape(zeros, {columns, blocks}) : unpack_bits(as_rows(zeros, blocks), bits, blocks);
  }
  const Value weights =
      dequantize_blocks({as_rows(op.input(1), checked_multiply(blocks, block_size)),
                         reshape(op.input(2), {columns, blocks}), zeros, bits, block_size, depth, allows_bytes});
  const Value x = op.input(0);
  require_float(x.type());
  return cast(plus_optional_bias(op, 5, matmul(cast(x, DType::kFloat32), transposed(weights))), x.dtype());
}

}  // namespace

void add_block_quantization(Ops& ops) { ops.add("com.microsoft.MatMulNBits", matmul_nbits); }

}  // namespace flatrun::ops::onnx
