#pragma once

#include "runtime/execute/variable_space.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Carries out a TensorArray op whose inputs are all live.
void run_list_op(const graph::Graph& graph, const Task& task, VariableSpace& space);

}  // namespace flatrun::runtime
