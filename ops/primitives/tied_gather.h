#pragma once

#include "ops/primitives/indexing.h"

namespace flatrun::ops {

// Inputs: indices, and a float32 table [rows, width]. As Gather along axis 0, for a table that is also the transposed
// weights of a MatMul, so that the two kernels can share one copy. Only the optimiser emits it, and only for the CPU.
struct TiedGather {
  static constexpr std::string_view kName = "tied_gather";
  Negatives negatives = Negatives::kFail;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
