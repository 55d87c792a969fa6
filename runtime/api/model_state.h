#pragma once

#include <exception>
#include <list>
#include <memory>
#include <vector>

#include "flatrun/model.h"
#include "graph/base/lru_cache.h"
#include "runtime/execute/executor.h"

namespace flatrun {

struct Model::State {
  // Each run takes an executor, and leaves it for the next unless the run fails.
  class ExecutorLoan {
   public:
    explicit ExecutorLoan(State& lender);
    ExecutorLoan(const ExecutorLoan&) = delete;
    ExecutorLoan& operator=(const ExecutorLoan&) = delete;
    ~ExecutorLoan();

    runtime::Executor& executor() { return executor_.front(); }

   private:
    State& lender_;
    std::list<runtime::Executor> executor_;  // one, which moves between lists without an allocation
    int exceptions_ = std::uncaught_exceptions();
  };

  State(graph::Graph source, ModelOptions given);

  std::shared_ptr<runtime::Route> route(runtime::TensorIds fed, runtime::TensorIds wanted,
                                        std::vector<bool> last_only = {});

  // The ids of these tensors or, if there are none, of the graph's outputs.
  runtime::TensorIds wanted_ids(const std::vector<std::string>& names) const;

  // As Runner::run, for any thread.
  void run(const NamedTensors& inputs, runtime::TensorIds wanted, std::span<Tensor> results, const RunOptions& limits);

  void trim();

  // Throws if saving the graph would lose a part of the file.
  const graph::Graph& savable() const;

  const ModelOptions options;
  const runtime::Backend backend;
  const runtime::BoundGraph graph;
  std::vector<std::string> originals;  // the files of another format that it was loaded from

 private:
  static constexpr std::size_t kMostRoutes = 16;

  // False if there were none.
  bool free_idle_executors();

  runtime::PlanCache plans_;
  LruCache<runtime::Route, kMostRoutes> routes_;
  Turn routing_;
  ForkSafeMutex idle_mutex_;
  std::list<runtime::Executor> idle_;
};

}  // namespace flatrun
