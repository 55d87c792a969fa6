// A run as one program, to be reasoned about and not to be run.
#pragma once

#include <memory>
#include <vector>

#include "runtime/plan/backend.h"
#include "runtime/schedule/bound_graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// It is not optimised, and whatever follows from constants is a constant, as is an input without elements. Null if data
// decides a shape or a branch, or if the run has a loop, a list or a sequence.
std::unique_ptr<ops::Program> lower_whole(const BoundGraph& graph, const Schedule& schedule,
                                          const std::vector<TensorType>& fed, const Backend& backend);

}  // namespace flatrun::runtime
