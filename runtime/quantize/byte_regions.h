// Where to round activations, so that a convolutional network stays in bytes between its layers.
#pragma once

#include <map>
#include <vector>

#include "graph/graph_editor.h"
#include "runtime/quantize/weights.h"

namespace flatrun::runtime::quantize {

struct ByteTensor {
  graph::TensorId grid_of;             // the tensor whose grid it takes: itself, or a pool or concatenation of it
  std::vector<graph::NodeId> readers;  // those that get it rounded
};

// The inputs of the products and, back to the convolutions before them, those of pools, joins and data movement.
// Nothing is rounded between a product and the batch norm, addition and activation that fuse into it.
std::map<graph::TensorId, ByteTensor> find_byte_tensors(const graph::Graph& graph, const graph::GraphEditor& editor,
                                                        const Trace& trace, const std::vector<Product>& products);

}  // namespace flatrun::runtime::quantize
