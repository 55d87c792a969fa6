// The tasks that the executor carries out itself. They move slots around, and compute nothing.
#pragma once

#include <cstddef>

#include "runtime/execute/variable_space.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Carries out the task at this position, and returns the position to go on from.
std::size_t steer(const graph::Graph& graph, const Schedule& schedule, std::size_t position, VariableSpace& space);

}  // namespace flatrun::runtime
