// ND4J's "shape info": the rank, the extents, the strides, then flags, a step and the order.
#pragma once

#include <span>

#include "graph/tensor/shape.h"

namespace flatrun::graph {

struct Layout {
  Shape shape;
  Ints strides;  // none for an array without elements
};

Layout read_layout(std::span<const Int> record);

// For a row-major array.
Ints layout_record(const TensorType& type);

}  // namespace flatrun::graph
