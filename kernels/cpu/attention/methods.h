#pragma once

#include <functional>

#include "kernels/cpu/attention/call.h"

namespace flatrun::kernels::cpu::simd {

// For a few queries, as when text is decoded. Memory bounds it, so the cache is read as it lies, once for each group of
// heads.
AttentionMethod decoding_attention();

// For many queries, which repay packing the keys and values for the microkernel.
AttentionMethod blocked_attention();

// `largest` has inputs of these types, and no extent below those that `geometry` will give.
Kernel make_attention(const ops::Attention& attention, const ops::Types& largest, int threads,
                      std::function<AttentionGeometry(const Growth&)> geometry);

}  // namespace flatrun::kernels::cpu::simd
