// The tasks that the executor carries out itself. They are the branches, loops and ops on lists.
#pragma once

#include <cstddef>

#include "runtime/execute/variable_space.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Carries out the task at this position, and returns the position to go on from.
std::size_t steer(const BoundGraph& graph, const Schedule& schedule, std::size_t position, VariableSpace& space);

}  // namespace flatrun::runtime
