#pragma once

#include "graph/base/file.h"
#include "graph/graph.h"

namespace flatrun::graph {

// Verifies the whole buffer, then reads it. The graph keeps the file's content for its values. The checksum, if there
// is one, is the only check that touches the weights.
Graph read_flatgraph(const SharedFile& file, bool with_checksum = true);

}  // namespace flatrun::graph
