// The inner loop for one row times weights that come from memory, and are read as streams (gemm/streams.h).
#pragma once

#include "kernels/cpu/gemm/streams.h"
#include "kernels/cpu/quantized/microkernel.h"

namespace flatrun::kernels::cpu::quantized {

// Multiplies the strips side by side. They share their row, and their panels must be as wide as can be.
using Sweep = void (*)(std::span<Strip, simd::Streams::kMost> strips);

Sweep best_sweep();

}  // namespace flatrun::kernels::cpu::quantized
