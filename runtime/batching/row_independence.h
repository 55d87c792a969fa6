#pragma once

#include <vector>

#include "runtime/plan/backend.h"
#include "runtime/schedule/bound_graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// As Model::treats_rows_alone, for fed tensors of these types. The proof has two parts. No primitive mixes rows. And
// what is done to each row is what the program for one row does, since shapes can decide constants and branches.
bool treats_rows_alone(const BoundGraph& graph, const Schedule& schedule, const std::vector<TensorType>& fed,
                       const std::vector<bool>& has_rows, const Backend& backend);

}  // namespace flatrun::runtime
