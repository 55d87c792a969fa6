#pragma once

#include <vector>

#include "ops/program/program.h"

namespace flatrun::runtime {

// The axes along which a primitive does the same for each position, and for each by itself. As in einsum, those with
// one label run side by side. An operand that lacks the label, or has size 1 there, is shared by all positions.
struct ParallelAxes {
  static constexpr Int kMixed = -1;  // the label of any other axis

  std::vector<Ints> inputs;
  std::vector<Ints> outputs;
};

// All are mixed for a primitive that is not known here.
ParallelAxes parallel_axes(const ops::Instruction& step);

}  // namespace flatrun::runtime
