#pragma once

#include <array>

#include "ops/primitives/attention.h"

namespace flatrun::kernels::cpu::simd {

// Attention's sizes and strides. They are all plain integers, so a resizable kernel can work them out as it runs.
struct AttentionGeometry {
  // An ops::Attention::View without its shape.
  struct Layout {
    Int offset = 0;
    Int sample_stride = 0;
    Int head_stride = 0;
    Int row_stride = 0;
    Int group = 1;
  };

  static AttentionGeometry of(const ops::Attention& attention, const ops::Types& inputs);

  // Where a head's first row starts. Heads are counted through the batch.
  Int start(const Layout& layout, Int head) const {
    return layout.offset + head / heads * layout.sample_stride + head % heads / layout.group * layout.head_stride;
  }

  Int samples = 0;
  Int heads = 0;
  Int group = 1;  // this many neighbouring heads have the same keys, values and used rows
  Int queries = 0;
  Int keys = 0;
  Int depth = 0;
  Int value_depth = 0;
  Int mask_step = 0;  // from key to key: 0 or 1
  std::array<Layout, ops::Attention::kUsed + 1> inputs;
  Layout result;
};

}  // namespace flatrun::kernels::cpu::simd
