#include "runtime/api/model_state.h"

#include "graph/check.h"

namespace flatrun {

Model::State::State(graph::Graph source, const ModelOptions& options)
    : machine(options), graph(std::move(source), options.custom_ops) {
  if (!options.allow_unsupported_ops) graph.require_supported_ops();
}

std::shared_ptr<runtime::Route> Model::State::route(runtime::TensorIds fed, runtime::TensorIds wanted) {
  const std::scoped_lock lock(mutex_);  // callers that arrive together must share one route, and so its plans
  auto found = routes_.find([&](const runtime::Route& candidate) {
    return candidate.schedule().fed == fed && candidate.schedule().wanted == wanted;
  });
  if (found) return found;
  found = std::make_shared<runtime::Route>(graph, machine, std::move(fed), std::move(wanted));
  routes_.add(found);
  return found;
}

runtime::TensorIds Model::State::wanted_ids(const std::vector<std::string>& names) const {
  runtime::TensorIds ids;
  for (const std::string& name : names) ids.push_back(graph.source().id_of(name));
  if (ids.empty()) ids = graph.source().outputs();
  require(!ids.empty(), "the graph has no outputs; name the tensors that you want");
  return ids;
}

void Model::State::run(const NamedTensors& inputs, runtime::TensorIds wanted, std::span<Tensor> results,
                       const RunOptions& options) {
  runtime::TensorIds fed;
  std::vector<Tensor> values;
  for (const auto& [name, value] : inputs) {
    fed.push_back(graph.source().id_of(name));
    values.push_back(value);
  }
  const std::shared_ptr<runtime::Route> way = route(std::move(fed), std::move(wanted));
  std::unique_ptr<runtime::Executor> executor = borrow_executor();
  executor->run(*way, values, results, options);
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(executor));
}

void Model::State::trim() {
  std::vector<std::unique_ptr<runtime::Executor>> freed;  // after the lock is released
  const std::scoped_lock lock(mutex_);
  freed.swap(idle_);
}

const graph::Graph& Model::State::savable() const {
  // The subgraphs of an unsupported ONNX op were not read, so saving it could lose them.
  std::vector<graph::NodeId> imported;
  for (graph::NodeId id = 0; id < std::ssize(graph.source().nodes()); ++id) {
    if (graph.source().node(id).opset > 0) imported.push_back(id);
  }
  graph.require_supported_ops(imported);
  return graph.source();
}

std::unique_ptr<runtime::Executor> Model::State::borrow_executor() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<runtime::Executor> executor = std::move(idle_.back());
    idle_.pop_back();
    return executor;
  }
  return std::make_unique<runtime::Executor>(graph, machine);
}

}  // namespace flatrun
