#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/lengths/formulas.h"
#include "runtime/lengths/resizable_program.h"
#include "runtime/plan/stage.h"

namespace flatrun::runtime {

// An axis of a tensor that comes into a stage.
struct GrowingAxis {
  graph::TensorId tensor;
  Int axis;

  bool operator==(const GrowingAxis&) const = default;
};

// Axes that all grow by the same amount. The first one's extent, which is the least, is "the length".
using GrowingAxes = std::vector<GrowingAxis>;

// For trying a stage on another length. The tensors that have grown must not be read.
Slots grown(Slots slots, const GrowingAxes& axes, Int growth);

// Any other error of such a trial only means that the model does not take that length.
bool is_interruption(const Error& error);

// Where a stage starts, and what it is planned for.
struct StageSite {
  const BoundGraph& graph;
  const Schedule& schedule;
  std::size_t begin;
  const Backend& backend;
};

// A stage that is lowered and optimised for a range of lengths. What is left to do for one of them is to choose
// kernels.
class StageTemplate {
 public:
  static constexpr Int kLeastLength = 2;  // ops treat extents of 0 and 1 in ways of their own

  // For a range around the length that the slots have. Nothing if none can be proved. If the length `counts_up`, each
  // of the next ones will come, so even a few before a threshold are worth a template.
  static std::optional<StageTemplate> make(const StageSite& site, const Slots& slots, const GrowingAxes& axes,
                                           bool counts_up);

  bool fits(const Slots& slots) const { return outline_.fits(slots); }

  // For slots that fit. It serves all the template's lengths if it can have a resizable plan.
  Stage plan(const Slots& slots, const Backend& backend);

 private:
  class Maker;

  // A result that needs no run, but depends on the length.
  struct KnownResult {
    graph::TensorId tensor;
    TensorType type;
    Formulas formulas;
  };

  std::optional<Plan> plan_for_all_lengths(const Backend& backend) const;
  Stage plan_for_one_length(Int length, const Backend& backend) const;

  Samples<Int> lengths_{};
  Stage outline_;  // all but the plan
  Residence residence_;
  std::vector<KnownResult> known_;
  ResizableProgram program_;
  bool may_have_resizable_plan_ = true;  // until that is tried
};

}  // namespace flatrun::runtime
