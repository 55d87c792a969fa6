// Rounding a matrix to 4 bits so that its products change least.
#pragma once

#include <vector>

#include "runtime/quantize/moments.h"
#include "runtime/quantize/rewriter.h"

namespace flatrun::runtime::quantize {

struct RoundedMatrix {
  // float32 [channels, depth], or its transpose.
  Tensor dequantized(bool is_transposed) const;

  const Weight* weight = nullptr;
  FourBitBlocks blocks;
  double noise = 0;  // the squared error of its products, over their squares
};

// Searches each block's scale and zero point. Then it rounds column by column, and each column makes up for the errors
// of those before it, as in GPTQ (Frantar et al., 2022) and LDLQ (Chee et al., 2023).
RoundedMatrix round_to_four_bits(const Weight& weight, const std::vector<Segment>& segments,
                                 kernels::ThreadPool& threads);

}  // namespace flatrun::runtime::quantize
