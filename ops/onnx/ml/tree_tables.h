// ONNX's two ways of writing down trees, read into one.
#pragma once

#include <string>

#include "graph/graph.h"
#include "ops/primitives/forest.h"

namespace flatrun::ops::onnx {

// The attributes that the functions below read, or that cannot affect the result. `votes` is "class" or "target" for
// the ops that number their nodes, and "leaf" for TreeEnsemble.
graph::Names tree_attributes(const std::string& votes);

// The sizes of the node's table, in time that is small beside making it.
Forest measure_trees(const graph::Node& node, const std::string& votes, ReduceOp op, Int targets);

// Checks everything but the features' upper bound.
Tensor tree_table(const graph::Node& node, const std::string& votes, const Forest& forest);

// The numbers in the attribute `name` or `name`_as_tensor. Empty if there is neither.
std::vector<double> reals_of(const graph::Node& node, const std::string& name);

}  // namespace flatrun::ops::onnx
