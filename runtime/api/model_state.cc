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

std::shared_ptr<runtime::Route> Model::State::route(runtime::TensorIds fed, runtime::TensorIds wanted) {
  const auto matches = [&](const runtime::Route& candidate) {
    return candidate.schedule().fed == fed && candidate.schedule().wanted == wanted;
  };
  if (auto found = routes_.find(matches)) return found;
  const std::scoped_lock turn(routing_);  // callers that arrive together must share one route, and so its plans
  if (auto found = routes_.find(matches)) return found;
  auto made = std::make_shared<runtime::Route>(graph, backend, plans_, std::move(fed), std::move(wanted));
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
  std::unique_ptr<runtime::Executor> executor = borrow_executor();
  executor->run(*way, values, results, control);
  const std::scoped_lock lock(idle_mutex_);
  idle_.push_back(std::move(executor));
}

void Model::State::trim() {
  free_idle_executors();
  backend.arenas->free_unused();
  plans_.clear();
  return_freed_memory();
}

bool Model::State::free_idle_executors() {
  std::vector<std::unique_ptr<runtime::Executor>> freed;  // after the lock is released
  const std::scoped_lock lock(idle_mutex_);
  freed.swap(idle_);
  return !freed.empty();
}

const graph::Graph& Model::State::savable() const {
  graph.require_savable();
  return graph.source();
}

std::unique_ptr<runtime::Executor> Model::State::borrow_executor() {
  if (const std::scoped_lock lock(idle_mutex_); !idle_.empty()) {
    std::unique_ptr<runtime::Executor> executor = std::move(idle_.back());
    idle_.pop_back();
    return executor;
  }
  return std::make_unique<runtime::Executor>(graph, backend);
}

}  // namespace flatrun
