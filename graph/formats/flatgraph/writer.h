#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace flatrun::graph {

// Leaves the rest of a FlatBuffer's 2 GB to the graph itself.
inline constexpr std::size_t kMostInlineBytes = std::size_t{1536} << 20;

// Values go inside the FlatBuffer, where SameDiff expects them, until they total `inline_bytes`, and then behind it.
void write_flatgraph(const Graph& graph, const std::string& path, std::size_t inline_bytes = kMostInlineBytes);

std::vector<std::byte> flatgraph_bytes(const Graph& graph);

}  // namespace flatrun::graph
