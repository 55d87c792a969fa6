#pragma once

#include <string>

#include "graph/file.h"
#include "graph/graph.h"

namespace flatrun::graph {

// Reads a FlatGraph or an ONNX file, told apart by content.
Graph read_model(const std::string& path);

// The same from a copy of a file's content.
Graph read_model(Bytes content);

}  // namespace flatrun::graph
