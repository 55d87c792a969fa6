// The nodes that the quantiser adds to a graph of any format. None has outputs yet.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "ops/primitives/byte_layers.h"

namespace flatrun::ops {

// These two take their one input from the node or tensor that they are put after.
graph::Node transpose_node();
// Rounds to the grid or, without one, to a grid that spans each run's values. The result is a float again.
graph::Node round_to_bytes_node(std::optional<ByteGrid> grid);

graph::Node widen_node(graph::TensorId halves, DType dtype);

// From int8 codes and a scale for each position along the axis.
graph::Node dequantize_channels_node(graph::TensorId codes, graph::TensorId scales, Int axis, DType dtype);

// The tensors and sizes of ops::BlockQuantized, except that a row may have a single scale, and that zero points are
// packed like codes. Without them, the zero point is the middle code.
struct StoredBlocks {
  graph::TensorId codes = graph::kNone;
  graph::TensorId scales = graph::kNone;
  graph::TensorId zeros = graph::kNone;
  int bits = 0;
  Int block_size = 0;
  Int depth = 0;
};

// Gives [rows, depth]. A product with it may round its other factor to 8 bits, block by block.
graph::Node dequantize_blocks_node(const StoredBlocks& blocks, DType dtype);

}  // namespace flatrun::ops
