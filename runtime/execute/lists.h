#pragma once

#include "runtime/execute/variable_space.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Calls an op on lists whose inputs are all live, with the slots as its inputs and results.
void run_list_op(const BoundGraph& graph, const Task& task, VariableSpace& space);

}  // namespace flatrun::runtime
