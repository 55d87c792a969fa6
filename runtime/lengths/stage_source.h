#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "runtime/lengths/stage_template.h"

namespace flatrun::runtime {

// Plans one stage for the shapes that come. Once two differ only in a length, it makes a template for such shapes. For
// one thread at a time.
class StageSource {
 public:
  // `growing` may say which axes will grow in the runs to come, which saves waiting for a second shape.
  Stage plan(const StageSite& site, const Slots& slots, const GrowingAxes& growing);

 private:
  using Assumptions = std::vector<Stage::Assumption>;

  StageTemplate* find_or_make_template(const StageSite& site, const Slots& slots, const GrowingAxes& growing);
  GrowingAxes axes_that_changed(const Slots& slots) const;
  void look_for_cut(const StageSite& site, const Slots& slots);

  // Each has the newest first.
  std::deque<StageTemplate> templates_;
  std::deque<Assumptions> earlier_;  // of the stages that were planned without a template

  // An attempt costs several plans, so one that fails is not repeated soon.
  Int pause_ = 1;
  Int plans_to_wait_ = 0;

  bool has_looked_for_cut_ = false;
  std::optional<std::size_t> cut_;  // where the stage ends early, as in stage_cut.h
};

}  // namespace flatrun::runtime
