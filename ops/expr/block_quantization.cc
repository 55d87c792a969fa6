#include "ops/expr/block_quantization.h"

#include <algorithm>

#include "ops/expr/expr.h"
#include "ops/expr/packing.h"
#include "ops/primitives/block_quantization.h"

namespace flatrun::ops {

Value dequantize_blocks(const BlockQuantized& weights) {
  const BlockFormat format{weights.bits, weights.block_size, weights.depth, weights.code_book};
  return emit(DequantizeBlocks{format, weights.allows_byte_activations},
              {weights.codes, cast(weights.scales, DType::kFloat32), cast(weights.zeros, DType::kFloat32)});
}

Value dequantize_blocks_by_formula(const BlockQuantized& weights) {
  const Int rows = weights.codes.extent(0);
  const Int blocks = ceil_divide(weights.depth, weights.block_size);
  const Int length = std::min(weights.block_size, weights.depth);
  const auto of_blocks = [&](Value x) {
    return cast(x.rank() == 0 ? x : reshape(x, {rows, blocks, 1}), DType::kFloat32);
  };
  const Value unpacked = weights.bits == 8 ? weights.codes : unpack_bits(weights.codes, weights.bits, weights.depth);
  Value codes = reshape(with_extent(unpacked, 1, blocks * length), {rows, blocks, length});
  if (!weights.code_book.empty()) {
    codes = gather(codes.program().constant(Tensor::of<float>({16}, weights.code_book)), codes, 0);
  }
  const Value reals = (cast(codes, DType::kFloat32) - of_blocks(weights.zeros)) * of_blocks(weights.scales);
  return slice(reshape(reals, {rows, blocks * length}), 1, 0, weights.depth);
}

}  // namespace flatrun::ops
