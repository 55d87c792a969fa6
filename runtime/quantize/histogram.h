#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ops/quantized_nodes.h"

namespace flatrun::runtime::quantize {

// The distribution of an activation's values. A bin is the leading bits of a float, so no range is needed in advance.
class Histogram {
 public:
  void add(std::span<const float> values);

  struct Fit {
    ops::ByteGrid grid;
    // The mean squared error of the grid, over the mean square of the values without their outliers.
    double noise = 0;
  };

  // The grid with the least squared error if it may clip, and else the one that spans all values. Empty if there were
  // no values but 0, or any was not finite.
  std::optional<Fit> fit(bool may_clip) const;

 private:
  std::vector<std::uint64_t> counts_;
  float lowest_ = 0;
  float highest_ = 0;
};

}  // namespace flatrun::runtime::quantize
