#pragma once

#include "graph/graph.h"

namespace flatrun::graph {

// Refuses a stored scale of a quantised op that is not finite, or that is 0 where the op divides by it. Quantisers do
// write scales that are negative, and 0 for a block of zeros. The ops leave this to the reader, which does it once and
// not for every plan, since scales can be an eighth of a model.
void check_scales(const Graph& graph);

}  // namespace flatrun::graph
