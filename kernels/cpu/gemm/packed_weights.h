// A product's constant weights in panels, with as few bits as hold them.
#pragma once

#include <memory>

#include "kernels/cpu/gemm/panel_data.h"
#include "kernels/cpu/gemm/weight_matrix.h"
#include "kernels/cpu/gemm/weight_survey.h"

namespace flatrun::kernels::cpu::simd {

// Fills one panel with float32, from filters that are float32 or have 16 bits.
void pack_float_panel(const Tensor& filters, const Panel& panel, float* to);

struct PackedWeights {
  // Both pack input 1, once for the model and on all threads. The second rounds it to pairs of bfloat16.
  static PackedWeights exact(const Request& request, WeightOrder order);
  static PackedWeights in_pairs(const Request& request, WeightOrder order);

  PanelData data;
  WeightCache::Block block;
  std::shared_ptr<const WeightForm> form;  // null for pairs
};

// Whether the request allows bfloat16 products, and they can take rows that come in stretches of this length.
bool multiplies_pairs(const Request& request, Int length);

// Rounds the left factor of such a product. Returns `to`, whose "floats" are each a pair.
const float* round_to_pairs(const float* x, Int count, std::byte* to, ThreadPool& threads);

}  // namespace flatrun::kernels::cpu::simd
