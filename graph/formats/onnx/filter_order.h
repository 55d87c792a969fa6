#pragma once

#include <optional>
#include <vector>

#include "graph/tensor/shape.h"
#include "graph/tensor/stored_tensor.h"

namespace flatrun::graph {

inline constexpr Int kNarrowBlock = 8;
inline constexpr Int kWideBlock = 16;

// How many filters are interleaved in these weights of convolutions. Training gives each filter a size of its own,
// which only the right reading shows. Empty if that leaves any doubt, as it does for few or untrained filters.
std::optional<Int> block_size_of_filters(const std::vector<StoredTensor>& weights);

}  // namespace flatrun::graph
