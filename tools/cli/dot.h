#pragma once

#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

// For Graphviz: `nodes` between the model's inputs and outputs. Constants would double the picture and say little.
void print_dot(const Model& model, const std::vector<NodeInfo>& nodes);

}  // namespace flatrun::cli
