#pragma once

#include "runtime/schedule/bound_graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Sorts the schedule's tasks so that each follows those that it reads from, and fills in its loops.
// A graph has only `enter` and `exit` nodes around a cycle. Here the tasks of each such frame become one run between
// two markers, which the executor repeats. Staged tasks are kept together as far as their dependencies allow.
void order_tasks(const BoundGraph& graph, Schedule& schedule);

}  // namespace flatrun::runtime
