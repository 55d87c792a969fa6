// A stage is a run of scheduled tasks that can be planned together. Most graphs are a single stage. Control flow that
// depends on data ends one, and so does a node that must read data to know its shapes, which is then a stage by itself.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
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
    Ints growing_axes;  // along these, the extent is the stage's length more than `type` says
  };

  // The lengths that a stage serves, if any of its inputs has growing axes.
  struct Lengths {
    Int least = 0;
    Int most = 0;
    std::size_t measured_on = 0;  // an assumption that has such an axis
  };

  // The memory that the stage keeps alive.
  struct Footprint {
    std::size_t own_bytes = 0;                                // estimated
    std::vector<std::pair<const void*, std::size_t>> shared;  // blocks that other stages may keep too, and their sizes
  };

  bool fits(const Slots& slots) const;
  // For slots that fit. 0 unless it has `lengths`.
  Int length_for(const Slots& slots) const;

  // `shared` is from the kernels::WeightCache::Receipt that was open while it was planned.
  void measure_footprint(std::map<const void*, std::size_t> shared);

  std::vector<Assumption> assumptions;
  std::optional<Lengths> lengths;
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
