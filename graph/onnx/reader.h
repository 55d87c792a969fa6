#pragma once

#include <string>

#include "graph/file.h"
#include "graph/graph.h"

namespace flatrun::graph {

// `path` locates external data, and is empty for a model in memory.
// The graph keeps the files mapped for its values.
Graph read_onnx(const SharedFile& file, const std::string& path);

}  // namespace flatrun::graph
