#include "ops/samediff/families.h"

namespace flatrun::ops::samediff {

// Not in the header, so that a new family recompiles no other.
void add_activations(Ops& ops);
void add_arithmetic(Ops& ops);
void add_arithmetic_gradients(Ops& ops);
void add_assertions(Ops& ops);
void add_attention(Ops& ops);
void add_bits(Ops& ops);
void add_boxes(Ops& ops);
void add_clipping(Ops& ops);
void add_colors(Ops& ops);
void add_comparisons(Ops& ops);
void add_convolution(Ops& ops);
void add_creation(Ops& ops);
void add_diagonals(Ops& ops);
void add_distributions(Ops& ops);
void add_fake_quantization(Ops& ops);
void add_gathering(Ops& ops);
void add_joining(Ops& ops);
void add_linear_algebra(Ops& ops);
void add_losses(Ops& ops);
void add_lstm(Ops& ops);
void add_lstm_layer(Ops& ops);
void add_merging(Ops& ops);
void add_normalization(Ops& ops);
void add_padding(Ops& ops);
void add_patches(Ops& ops);
void add_pooling(Ops& ops);
void add_products(Ops& ops);
void add_random(Ops& ops);
void add_recurrent(Ops& ops);
void add_reductions(Ops& ops);
void add_resizing(Ops& ops);
void add_scans(Ops& ops);
void add_scattering(Ops& ops);
void add_searching(Ops& ops);
void add_segments(Ops& ops);
void add_selection(Ops& ops);
void add_shapes(Ops& ops);
void add_slicing(Ops& ops);
void add_special_functions(Ops& ops);
void add_sru(Ops& ops);
void add_statistics(Ops& ops);
void add_strings(Ops& ops);
void add_tsne(Ops& ops);
void add_unreduced_losses(Ops& ops);
void add_updaters(Ops& ops);
void add_word2vec(Ops& ops);

Ops named_ops() {
  Ops ops;
  add_activations(ops);
  add_arithmetic(ops);
  add_arithmetic_gradients(ops);
  add_assertions(ops);
  add_attention(ops);
  add_bits(ops);
  add_boxes(ops);
  add_clipping(ops);
  add_colors(ops);
  add_comparisons(ops);
  add_convolution(ops);
  add_creation(ops);
  add_diagonals(ops);
  add_distributions(ops);
  add_fake_quantization(ops);
  add_gathering(ops);
  add_joining(ops);
  add_linear_algebra(ops);
  add_losses(ops);
  add_lstm(ops);
  add_lstm_layer(ops);
  add_merging(ops);
  add_normalization(ops);
  add_padding(ops);
  add_patches(ops);
  add_pooling(ops);
  add_products(ops);
  add_random(ops);
  add_recurrent(ops);
  add_reductions(ops);
  add_resizing(ops);
  add_scans(ops);
  add_scattering(ops);
  add_searching(ops);
  add_segments(ops);
  add_selection(ops);
  add_shapes(ops);
  add_slicing(ops);
  add_special_functions(ops);
  add_sru(ops);
  add_statistics(ops);
  add_strings(ops);
  add_tsne(ops);
  add_unreduced_losses(ops);
  add_updaters(ops);
  add_word2vec(ops);
  return ops;
}

}  // namespace flatrun::ops::samediff
