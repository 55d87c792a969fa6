#pragma once

#include <vector>

#include "flatrun/model.h"
#include "runtime/plan/backend.h"
#include "runtime/schedule/bound_graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// Describes the first stage of a run whose fed tensors have these types.
PlanInfo describe_plan(const BoundGraph& graph, const Schedule& schedule, const std::vector<TensorType>& fed,
                       const Backend& backend);

}  // namespace flatrun::runtime
