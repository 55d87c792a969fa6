// The inputs that the quantiser runs a model on.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "flatrun/tensor_io.h"
#include "graph/graph.h"
#include "runtime/schedule/bound_graph.h"

namespace flatrun::runtime::quantize {

// Each is what one run is fed.
using Samples = std::vector<NamedTensors>;

// Checks calibration data, and cuts it along axis 0 into what the model takes. It may lack a KV cache.
Samples split_calibration(const BoundGraph& graph, const std::vector<NamedTensors>& calibration);

// Stands in for data: a batch of one, and `length` along other axes of any size, without a KV cache. Floats are noise.
// An input that `table_rows` names holds random indices below that number. Throws if an input declares no shape.
NamedTensors made_up_sample(const BoundGraph& graph, Int length, const std::map<graph::TensorId, Int>& table_rows = {},
                            unsigned seed = 0);

// An empty one for each such input. There are several choices if the graph leaves the size of a head open.
Samples empty_caches(const BoundGraph& graph);

}  // namespace flatrun::runtime::quantize
