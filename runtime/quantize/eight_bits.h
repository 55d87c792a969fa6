// Rounding a weight to signed bytes, with a scale for each channel.
#pragma once

#include "runtime/quantize/weights.h"

namespace flatrun::runtime::quantize {

struct ChannelBytes {
  Tensor codes;   // int8, in the weight's shape
  Tensor scales;  // [channels]
};

// Neighbouring pixels are alike, and activations are seldom centred on 0. So errors hurt most where they add up over a
// filter's window or over a channel, and a few weights are rounded the other way to keep those sums small, as in SQuant
// (Guo et al., 2022).
ChannelBytes round_to_eight_bits(const Weight& weight, kernels::ThreadPool& threads);

}  // namespace flatrun::runtime::quantize
