#pragma once

#include <span>
#include <vector>

#include "runtime/execute/aliasing.h"
#include "runtime/execute/route.h"
#include "runtime/execute/variable_space.h"
#include "runtime/schedule/bound_graph.h"

namespace flatrun::runtime {

// Carries out runs, one at a time, stage by stage.
class Executor {
 public:
  Executor(const BoundGraph& graph, const Backend& backend);

  // As Runner::run.
  void run(Route& route, std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunControl& control);

 private:
  void feed(const Schedule& schedule, std::span<const Tensor> inputs);
  void run_stage(const Stage& stage, std::span<Tensor> outputs, const RunControl& control);
  void show_results(const Schedule& schedule, std::size_t position, const RunOptions& options) const;
  void deliver(const Schedule& schedule, std::span<Tensor> outputs);
  void clear(const Schedule& schedule);

  const BoundGraph& graph_;
  const Backend& backend_;
  VariableSpace space_;
  std::vector<int> output_index_;  // by tensor: where the caller wants it, or kNone
  std::vector<bool> delivered_;    // by output: whether a kernel wrote it directly
  std::vector<void*> addresses_;
  OverlapFinder overlaps_;
};

}  // namespace flatrun::runtime
