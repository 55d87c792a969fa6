#include "ops/expr/block_quantization.h"

#include "ops/expr/expr.h"
#include "ops/expr/packing.h"

namespace flatrun::ops {

Value dequantize_blocks(const BlockQuantized& weights) {
  const Int rows = weights.codes.extent(0);
  const Int blocks = ceil_divide(weights.depth, weights.block_size);
  const Int padded_depth = checked_multiply(blocks, weights.block_size);
  const auto of_blocks = [&](Value x) {
    return cast(x.rank() == 0 ? x : reshape(x, {rows, blocks, 1}), DType::kFloat32);
  };
  const Value codes =
      reshape(unpack_bits(weights.codes, weights.bits, padded_depth), {rows, blocks, weights.block_size});
  const Value reals = (cast(codes, DType::kFloat32) - of_blocks(weights.zeros)) * of_blocks(weights.scales);
  return slice(reshape(reals, {rows, padded_depth}), 1, 0, weights.depth);
}

}  // namespace flatrun::ops
