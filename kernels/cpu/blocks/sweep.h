// The inner loops for a few rows. They read whole panels as streams (gemm/streams.h), and unpack codes in registers.
#pragma once

#include "kernels/cpu/blocks/microkernel.h"
#include "kernels/cpu/gemm/partition.h"

namespace flatrun::kernels::cpu::blocks {

struct Sweep {
  static constexpr Int kMostRows = 12;  // times their levels

  const Layout& layout;
  const std::byte* weights;  // at panel 0
  simd::Range panels;
  simd::Range rows;
  Int levels;
  const ByteGroup* x;  // [groups, rows, levels, planes]
  Result result;       // all of its columns
};

using SweepPanels = void (*)(const Sweep& sweep);

SweepPanels best_sweep(const Layout& layout);

}  // namespace flatrun::kernels::cpu::blocks
