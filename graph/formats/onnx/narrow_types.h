// How a graph does without ONNX's 2-bit, 4-bit and 8-bit float types. A tensor of such a type has the same values in a
// wider dtype, so only the nodes that round to the type, or that depend on its size, need to know of it.
#pragma once

#include <string>

#include "graph/formats/onnx/tensor_reader.h"
#include "graph/region.h"

namespace flatrun::graph {

// Adds the bytes as a constant, and a node that computes `result` from them.
void add_unpacking(const Region& region, const PackedTensor& packed, const std::string& result_name, TensorId result);

// Works out which tensors have a narrow type, and writes that into the nodes that need to know. A node whose answer
// could be wrong in the wider dtype gets an op that is not supported, such as "onnx.BitCast on int4".
Graph resolve_narrow_types(Graph graph);

}  // namespace flatrun::graph
