#include "runtime/api/model_state.h"

#include <algorithm>

#include "graph/base/check.h"
#include "kernels/random_state.h"

namespace flatrun {
namespace {

// What cached plans may hold beyond the needs of the model's weights.
std::size_t plan_slack(std::size_t memory_limit) {
  constexpr std::size_t kUsual = std::size_t{32} << 20;
  return memory_limit == 0 ? kUsual : std::min(kUsual, memory_limit / 4);
}

}  // namespace

Model::State::State(graph::Graph source, ModelOptions given)
    : options(std::move(given)),
      backend(options),
      graph(std::move(source), options.custom_ops),
      plans_(plan_slack(options.memory_limit)) {
  // What is cheapest to make again goes first.
  backend.memory.reclaim_with(
      [this] { return free_idle_executors() || backend.arenas->free_unused() || plans_.evict_oldest(); });
  if (!options.allow_unsupported_ops) graph.require_supported_ops();
  if (const std::optional<Int> seed = graph.ties().stored_seed) backend.random->set_seed(*seed);
}

std::shared_ptr<runtime::Route> Model::State::route(runtime::TensorIds fed, runtime::TensorIds wanted,
                                                    std::vector<bool> last_only) {
  last_only.resize(wanted.size());
  const auto matches = [&](const runtime::Route& candidate) {
    const runtime::Schedule& schedule = candidate.schedule();
    return schedule.fed == fed && schedule.wanted == wanted && schedule.last_only == last_only;
  };
  if (auto found = routes_.find(matches)) return found;
  const std::scoped_lock turn(routing_);  // callers that arrive together must share one route, and so its plans
  if (auto found = routes_.find(matches)) return found;
  auto made = std::make_shared<runtime::Route>(
      graph, backend, plans_, runtime::Schedule(graph, std::move(fed), std::move(wanted), std::move(last_only)));
  routes_.add(made);
  return made;
}

runtime::TensorIds Model::State::wanted_ids(const std::vector<std::string>& names) const {
  runtime::TensorIds ids;
  for (const std::string& name : names) ids.push_back(graph.source().id_of(name));
  if (ids.empty()) ids = graph.source().outputs();
  require(!ids.empty(), "the graph has no outputs; name the tensors that you want");
  return ids;
}

void Model::State::run(const NamedTensors& inputs, runtime::TensorIds wanted, std::span<Tensor> results,
                       const RunOptions& limits) {
  const runtime::RunControl control(limits);
  runtime::TensorIds fed;
  std::vector<Tensor> values;
  for (const auto& [name, value] : inputs) {
    fed.push_back(graph.source().id_of(name));
    values.push_back(value);
  }
  const std::shared_ptr<runtime::Route> way = route(std::move(fed), std::move(wanted));
  ExecutorLoan(*this).executor().run(*way, values, results, control);
}

void Model::State::trim() {
  free_idle_executors();
  backend.arenas->free_unused();
  plans_.clear();
  return_freed_memory();
}

bool Model::State::free_idle_executors() {
  std::list<runtime::Executor> freed;  // after the lock is released
  const std::scoped_lock lock(idle_mutex_);
  freed.swap(idle_);
  return !freed.empty();
}

const graph::Graph& Model::State::savable() const {
  graph.require_savable();
  return graph.source();
}

Model::State::ExecutorLoan::ExecutorLoan(State& lender) : lender_(lender) {
  if (const std::scoped_lock lock(lender.idle_mutex_); !lender.idle_.empty()) {
    executor_.splice(executor_.end(), lender.idle_, lender.idle_.begin());
  }
  if (executor_.empty()) executor_.emplace_back(lender.graph, lender.backend);
}

Model::State::ExecutorLoan::~ExecutorLoan() {
  if (std::uncaught_exceptions() > exceptions_) return;
  const std::scoped_lock lock(lender_.idle_mutex_);
  lender_.idle_.splice(lender_.idle_.begin(), executor_);
}

}  // namespace flatrun
