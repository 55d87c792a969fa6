#include "runtime/passes/low_precision/passes.h"

#include "ops/primitives/block_quantization.h"
#include "ops/primitives/quantization.h"

namespace flatrun::runtime::passes {

bool avoid_dequantizing(ops::Program& program, bool for_gpu) {
  if (!contains<ops::Dequantize>(program) && !contains<ops::DequantizeBlocks>(program)) return false;
  // A GPU has libraries only for the float layers.
  if (!for_gpu) rewrite_in_turn(program, {byte_pools(), integer_products(), block_products()});
  rewrite_in_turn(program, {integer_moves(), dequantized_blocks(), dequantized_constants()});
  return true;
}

// The products choose first, since their epilogues cost no pass over memory.
void fuse_quantized_layers(ops::Program& program, bool for_gpu) {
  const bool stays_in_bytes = !for_gpu && contains<ops::Quantize>(program);
  if (stays_in_bytes) rewrite(program, early_quantization());
  if (contains<ops::IntegerProduct>(program)) {
    rewrite_in_turn(program, {dynamic_quantization(), integer_fusions(), dynamic_quantization()});
  }
  if (stays_in_bytes) rewrite(program, byte_arithmetic());
}

}  // namespace flatrun::runtime::passes
