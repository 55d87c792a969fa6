#pragma once

#include <span>

#include "ops/dialect/dialect.h"

namespace flatrun::ops::samediff {

// set_seed seeds the other random ops, and a dropout's gradient op uses the mask of that dropout.
void tie_random_ops(const graph::Graph& graph, std::span<const Op* const> ops, Ties& ties);

}  // namespace flatrun::ops::samediff
