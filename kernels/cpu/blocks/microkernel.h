// The inner loops of products that read codes, and no float weights: rows times a piece of a panel.
#pragma once

#include "kernels/cpu/blocks/activations.h"
#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::blocks {

struct Strip {
  const std::uint32_t* words;
  const float* parameters;  // from Decoder::read_parameters
  Int group_size;
  Int groups;
  Int columns;
  float* c;  // at row 0, as is the addend, whose stride it shares
  simd::Finish finish;
  // Memory to prefetch meanwhile, which need not exist, and how much of it for each group that is summed.
  std::uintptr_t upcoming;
  Int upcoming_step;
};

// What the best instruction set of this CPU offers for a layout.
struct Microkernels {
  static Microkernels best(const Layout& layout);

  // ByteGroups lie as [tiles, groups, rows of a tile].
  Int tile_rows;
  Int planes;  // 2 if the halves of a code are multiplied apart, else 1
  // For the rows up to `rows`, which are whole tiles. Each plane of each code must have a byte of its own.
  void (*byte_tiles)(const Strip& strip, const ByteGroup* x, Int tile_stride, Int rows);
  // These two unpack the codes in registers.
  void (*byte_row)(const Strip& strip, const ByteGroup* x, Int row);
  void (*float_row)(const Strip& strip, const FloatGroup* x, Int row);
};

}  // namespace flatrun::kernels::cpu::blocks
