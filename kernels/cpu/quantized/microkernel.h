// The inner loop of an integer product. It works on 32-bit words, each of which holds a few neighbouring terms of a
// sum. With VNNI those are four unsigned bytes of x and four signed ones of the weights. Elsewhere they are two 16-bit
// integers, because the only other instruction for bytes, pmaddubsw, saturates.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/gemm/microkernel.h"
#include "kernels/quantized_formulas.h"

namespace flatrun::kernels::cpu::quantized {

using simd::kTileRows;
using simd::Segment;

inline constexpr Int kWordBytes = 4;
inline constexpr Int kWidestPanel = 64;

// sums = x * panel.
struct Strip {
  const Byte* x;
  std::span<const Int> rows;          // where each starts, in bytes
  std::span<const Segment> segments;  // of a row: an offset in bytes, and a length in words
  const std::int32_t* panel;
  Int width;  // of the panel and the sums, in whole vectors
  std::int32_t* sums;
  std::uintptr_t upcoming;  // an address that is fetched into the cache meanwhile, so it need not exist
  Int upcoming_step = 0;    // in bytes, for each word of each tile
};

// What the best instruction set of this CPU offers.
struct Tiles {
  static Tiles best();

  Int terms_of_word() const { return kWordBytes / term_bytes; }

  const char* name;
  Int lanes;
  Int most_vectors;  // across a panel
  Int term_bytes;
  void (*multiply)(const Strip&);
};

}  // namespace flatrun::kernels::cpu::quantized
