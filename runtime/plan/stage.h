// A stage is a run of scheduled tasks that can be planned together. Most graphs are a single stage. Control flow that
// depends on data ends one, and so does a node that must read data to know its shapes, which is then a stage by itself.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/plan/plan.h"
#include "runtime/plan/slot.h"
#include "runtime/schedule/bound_graph.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

struct Stage {
  // What was taken for granted about a tensor that comes from outside the stage.
  struct Assumption {
    graph::TensorId tensor;
    TensorType type;
    std::optional<ops::Digest> constant;
    std::optional<Tensor> data;
    bool dead = false;
    bool on_device = false;
    Holds holds = Holds::kTensor;
  };

  // The memory that the stage keeps alive.
  struct Footprint {
    std::size_t own_bytes = 0;                                // estimated
    std::vector<std::pair<const void*, std::size_t>> shared;  // blocks that other stages may keep too, and their sizes
  };

  bool fits(const Slots& slots) const;

  std::vector<Assumption> assumptions;
  bool worth_keeping = true;  // false if it assumes more data than is likely to come again
  bool stepwise = false;      // it was planned to end after one task
  std::size_t end = 0;        // the position after its last node

  Plan plan;
  TensorIds inputs;  // of the plan
  TensorIds outputs;
  std::vector<std::pair<graph::TensorId, Slot>> known;                 // results that needed no run
  std::vector<std::pair<graph::TensorId, graph::TensorId>> forwarded;  // results that are an input, and that input
  TensorIds expired;                                                   // what no later stage reads
  Footprint footprint;
};

// Plans from position `begin` of the schedule on, for what the slots hold now.
Stage plan_stage(const BoundGraph& graph, const Schedule& schedule, std::size_t begin, const Slots& slots,
                 const Backend& backend, bool stepwise);

// As much of the start as the slots' types decide, which may be nothing. `review` sees the optimised program.
using Review = std::function<void(const ops::Program&, const Stage&)>;
Stage plan_first_stage(const BoundGraph& graph, const Schedule& schedule, const Slots& slots, const Backend& backend,
                       const Review& review);

}  // namespace flatrun::runtime
