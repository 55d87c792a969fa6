#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/bound_graph.h"
#include "runtime/recent_cache.h"
#include "runtime/schedule.h"
#include "runtime/stage.h"
#include "runtime/variable_space.h"

namespace flatrun::runtime {

// One way through a graph, with the plans that have been made for it. Safe to share.
class Route {
 public:
  // Throws if an op on the way is unsupported, or an input that it needs is not fed.
  Route(const BoundGraph& graph, const Machine& machine, TensorIds fed, TensorIds wanted);

  const Schedule& schedule() const { return schedule_; }

  // Differs from that of every other route, even one that had the same address.
  std::uint64_t identity() const { return identity_; }

  // The stage that starts at this position, for what the slots hold: a cached one if possible.
  std::shared_ptr<const Stage> stage(std::size_t position, const Slots& slots, bool stepwise);

 private:
  static constexpr std::size_t kPlansPerStage = 128;

  struct Plans {
    RecentCache<const Stage, kPlansPerStage> cache;
    std::mutex planning;
    std::atomic<bool> get_reused = true;
  };

  const BoundGraph& graph_;
  const Machine& machine_;
  Schedule schedule_;
  std::uint64_t identity_;
  std::deque<Plans> plans_;  // by position
};

// Carries out runs, one at a time, stage by stage.
class Executor {
 public:
  Executor(const BoundGraph& graph, const Machine& machine);

  // As Runner::run.
  void run(Route& route, std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options);

 private:
  void feed(const Schedule& schedule, std::span<const Tensor> inputs);
  void drop_aliased(const Schedule& schedule, std::span<Tensor> outputs) const;
  void run_stage(const Stage& stage, std::span<Tensor> outputs, const RunControl& control);
  void show_results(const Schedule& schedule, std::size_t position, const RunOptions& options) const;
  void deliver(const Schedule& schedule, std::span<Tensor> outputs);
  void clear(const Schedule& schedule);
  std::string shape_hints(const Schedule& schedule, std::span<const Tensor> inputs) const;

  const BoundGraph& graph_;
  const Machine& machine_;
  VariableSpace space_;
  std::vector<int> output_index_;  // by tensor: where the caller wants it, or kNone
  std::vector<bool> delivered_;    // by output: whether a kernel wrote it directly
  std::vector<void*> addresses_;
};

}  // namespace flatrun::runtime
