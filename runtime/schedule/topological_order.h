#pragma once

#include "graph/graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Sorts the schedule's tasks so that each follows those that it reads from, and fills in its loops.
// A file has only `enter` and `exit` nodes around a cycle. Here the tasks of each such frame become one run between
// two markers, which the executor repeats. Staged tasks are kept together as far as their dependencies allow.
void order_tasks(const graph::Graph& graph, Schedule& schedule);

}  // namespace flatrun::runtime
