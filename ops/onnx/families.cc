#include "ops/onnx/families.h"

namespace flatrun::ops::onnx {

// Not in the header, so that a new family recompiles no other.
void add_activations(Ops& ops);
void add_arithmetic(Ops& ops);
void add_attention(Ops& ops);
void add_convolution(Ops& ops);
void add_creation(Ops& ops);
void add_detection(Ops& ops);
void add_einsum(Ops& ops);
void add_experimental(Ops& ops);
void add_grid_sampling(Ops& ops);
void add_indexing(Ops& ops);
void add_linear_algebra(Ops& ops);
void add_linear_attention(Ops& ops);
void add_losses(Ops& ops);
void add_narrow_types(Ops& ops);
void add_normalization(Ops& ops);
void add_optimizers(Ops& ops);
void add_quantization(Ops& ops);
void add_quantized_weights(Ops& ops);
void add_random(Ops& ops);
void add_recurrent(Ops& ops);
void add_reductions(Ops& ops);
void add_resizing(Ops& ops);
void add_searching(Ops& ops);
void add_shapes(Ops& ops);
void add_signals(Ops& ops);
void add_strings(Ops& ops);
void add_tf_idf(Ops& ops);
void add_transposed_convolution(Ops& ops);

Ops named_ops() {
  Ops ops;
  add_activations(ops);
  add_arithmetic(ops);
  add_attention(ops);
  add_convolution(ops);
  add_creation(ops);
  add_detection(ops);
  add_einsum(ops);
  add_experimental(ops);
  add_grid_sampling(ops);
  add_indexing(ops);
  add_linear_algebra(ops);
  add_linear_attention(ops);
  add_losses(ops);
  add_narrow_types(ops);
  add_normalization(ops);
  add_optimizers(ops);
  add_quantization(ops);
  add_quantized_weights(ops);
  add_random(ops);
  add_recurrent(ops);
  add_reductions(ops);
  add_resizing(ops);
  add_searching(ops);
  add_shapes(ops);
  add_signals(ops);
  add_strings(ops);
  add_tf_idf(ops);
  add_transposed_convolution(ops);
  return ops;
}

}  // namespace flatrun::ops::onnx
