// The passes for a language model's layer, apart from attention. The optimiser calls them in this order.
#pragma once

#include "runtime/passes/rewrite.h"

namespace flatrun::runtime::passes {

// Finds rotary position embedding. It must come before anything merges the reshapes in it.
Rules rotations();
// Finds RMS norm. It must come after the idioms, since a layer norm contains one.
Rules rms_norms();
// Finds gated linear units, and merges their two products.
Rules gates();
// Merges the products that give queries, keys and values, whatever lies between them and attention.
void merge_projections(ops::Program& program);
// Lets rotary embedding read its heads where they lie in a projection, and shortens the way to its angles. Attention
// must have been found, since with one key it has an outer product too.
Rules rotary_operands();
// Computes only the row that a slice takes, as far back as nothing needs the others.
void compute_lone_rows(ops::Program& program);

}  // namespace flatrun::runtime::passes
