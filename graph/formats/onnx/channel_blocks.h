// At its highest optimisation level, ONNX Runtime stores images and filters in blocks of channels (NCHWc). A block has
// 16 channels if the CPU that saved the model had AVX-512, and otherwise 8. The file does not state which.
#pragma once

#include "graph/graph.h"

namespace flatrun::graph {

// Gives each convolution on blocks the attribute block_size, if the shapes or the weights show it. Takes out the
// reshapes that expose the blocks for broadcasting, so that no standard op depends on the layout.
Graph resolve_channel_blocks(Graph graph);

}  // namespace flatrun::graph
