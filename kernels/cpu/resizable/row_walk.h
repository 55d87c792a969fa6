#pragma once

#include <array>
#include <vector>

#include "kernels/cpu/resizable/sizes.h"
#include "kernels/strided_copy.h"
#include "ops/primitives/chain.h"

namespace flatrun::kernels::cpu::resizable {

// As LoopNest, for a shape and strides that depend on the length.
class RowWalk {
 public:
  static constexpr std::size_t kMostArrays = ops::Chain::kMostInputs + 1;
  using Offsets = std::array<Int, kMostArrays>;

  // At one length.
  struct Layout {
    Shape shape;
    std::vector<PlacedCopy::Place> arrays;
  };

  // A run along the last axis. Offsets and steps count elements.
  struct Row {
    Offsets at{};
    Offsets steps{};
    Int count = 0;
  };

  RowWalk(Sizes& sizes, const Samples<Layout>& layouts);

  // The node's inputs, broadcast to its result, and then that result.
  static RowWalk elementwise(Sizes& sizes);

  template <class Work>
  void for_each_row(Int length, const Work& work) const {
    walk(length, &work, [](const void* erased, const Row& row) { (*static_cast<const Work*>(erased))(row); });
  }

 private:
  struct Axis {
    Polynomial extent;
    std::vector<Polynomial> strides;  // by array
  };

  void walk(Int length, const void* work, void (*call)(const void*, const Row&)) const;

  std::vector<Axis> axes_;  // without those whose extent is always 1
  std::vector<Polynomial> offsets_;
};

}  // namespace flatrun::kernels::cpu::resizable
