// The inner loop for many rows of bytes: tiles of them times a piece of a panel.
#pragma once

#include "kernels/cpu/blocks/activations.h"
#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::blocks {

// Some columns of a product's result.
struct Result {
  Int columns;
  float* c;  // at row 0, as is the addend, whose stride it shares
  simd::Finish finish;
};

struct Strip {
  const std::uint32_t* words;  // from Decoder::widen_codes
  const float* parameters;     // from Decoder::read_parameters, and aligned
  Int groups;
  Result result;
  // Memory to prefetch meanwhile, which need not exist, and how much of it for each group that is summed.
  std::uintptr_t upcoming;
  Int upcoming_step;
};

// What the best instruction set of this CPU offers for a layout.
struct Microkernels {
  static Microkernels best(const Layout& layout);

  // ByteGroups lie as [tiles, groups, rows of a tile, planes].
  Int tile_rows;
  Int planes;  // of the Rounding that the tiles and the sweep need
  // For the rows up to `rows`, which are whole tiles.
  void (*byte_tiles)(const Strip& strip, const ByteGroup* x, Int tile_stride, Int rows);
};

}  // namespace flatrun::kernels::cpu::blocks
