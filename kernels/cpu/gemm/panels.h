// The right factor of a product, cut into panels a few vectors wide. Each is stored row by row, padded with zeros to
// whole vectors, so that the inner loop reads memory in order. The layout does not depend on the left factor, and one
// packed copy of a weight serves every batch size and sequence length.
#pragma once

#include <vector>

#include "kernels/cpu/gemm/microkernel.h"
#include "kernels/kernel.h"
#include "kernels/weight_cache.h"

namespace flatrun::kernels::cpu::simd {

struct Panel {
  Int first;    // column. A matrix of d rows has this panel at first * d
  Int columns;  // that hold data
  Int width;    // with the padding
};

using Panels = std::vector<Panel>;

// As equal as they can be, since a narrow one is slow.
Panels cut_into_panels(Int columns, const Tiles& tiles);

inline Int padded_columns(const Panels& panels) { return panels.back().first + panels.back().width; }

// Fills one panel from a matrix [depth, columns], or from its transpose. `stride` is that of the stored rows.
void pack_panel(const Panel& panel, Int depth, const float* matrix, Int stride, bool transposed, float* to);

// Fills one panel from filters [count, channels, taps]. Its rows are in the order [taps, channels].
void pack_filter_panel(const Panel& panel, Int channels, Int taps, const float* filters, float* to);

// Packs a convolution's filters in float32, once for the model and on all threads. Large ones want PackedWeights.
WeightCache::Block pack_filters(const Request& request, int input, const Panels& panels);

}  // namespace flatrun::kernels::cpu::simd
