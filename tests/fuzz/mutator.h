// Changes models so that the file stays valid, and what it asks of the ops turns hostile.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/base/file.h"

namespace flatrun::fuzz {

// Both take models in either format, and return a FlatGraph, or nothing if the change has made no graph.

// Changes a few arguments, shapes, dtypes, elements, ops or edges.
std::vector<std::byte> mutate_graph(graph::Bytes model, unsigned seed);

// Feeds a result of the first model to an input of the second.
std::vector<std::byte> chain_graphs(graph::Bytes first, graph::Bytes second, unsigned seed);

}  // namespace flatrun::fuzz
