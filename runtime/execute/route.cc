#include "runtime/execute/route.h"

#include "graph/base/check.h"
#include "graph/base/unique_id.h"

namespace flatrun::runtime {

using graph::TensorId;

Route::Route(const BoundGraph& graph, const Backend& backend, PlanCache& cache, TensorIds fed, TensorIds wanted)
    : graph_(graph), backend_(backend), schedule_(graph, std::move(fed), std::move(wanted)), id_(unique_id()) {
  graph.require_supported_ops(schedule_.nodes());
  std::string missing;
  for (const TensorId leaf : schedule_.leaves) {
    if (graph.constant(leaf)) continue;
    const graph::Variable& input = graph.source().variable(leaf);
    missing += text("{}'{}' ({}{})", missing.empty() ? "" : ", ", input.name,
                    input.dtype ? to_string(*input.dtype) : "any dtype", input.shape ? to_string(*input.shape) : "");
  }
  require(missing.empty(), "missing input {}, needed for {}", missing, graph.source().list_names(schedule_.wanted));
  while (plans_.size() < schedule_.tasks.size()) plans_.emplace_back(cache);
}

std::shared_ptr<const Stage> Route::stage(std::size_t position, const Slots& slots, bool stepwise) {
  Plans& plans = plans_[position];
  if (auto cached = plans.shelf.find(slots, stepwise)) return cached;

  // Callers that arrive together wait for one plan, instead of each making it. Plans for one use need no queue.
  std::unique_lock turn(plans.planning, std::defer_lock);
  if (plans.get_reused) turn.lock();
  if (auto cached = plans.shelf.find(slots, stepwise)) return cached;
  auto planned = std::make_shared<const Stage>(plan_stage(graph_, schedule_, position, slots, backend_, stepwise));
  plans.get_reused = planned->worth_keeping;
  if (planned->worth_keeping) plans.shelf.add(planned);
  return planned;
}

}  // namespace flatrun::runtime
