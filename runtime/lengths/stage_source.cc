#include "runtime/lengths/stage_source.h"

#include <algorithm>
#include <map>

#include "runtime/lengths/stage_cut.h"
#include "runtime/plan/stage_draft.h"

namespace flatrun::runtime {
namespace {

constexpr std::size_t kMostKept = 16;
constexpr Int kPauseGrowth = 4;
constexpr Int kLongestPause = 256;

bool is_on_host(const Slot& slot) {
  return !slot.dead && !slot.constant && !slot.on_device && slot.holds == Holds::kTensor;
}

// The axes along which the slots differ from what was assumed, by how much. Empty if they differ in any other way.
std::map<Int, GrowingAxes> differences(const std::vector<Stage::Assumption>& assumptions, const Slots& slots) {
  std::map<Int, GrowingAxes> axes;
  for (const Stage::Assumption& assumed : assumptions) {
    const Slot& slot = slots[assumed.tensor];
    if (slot.constant && assumed.constant != slot.constant->digest) return {};
    const Shape& shape = slot.type().shape;
    if (shape == assumed.type.shape) continue;
    if (!is_on_host(slot) || shape.size() != assumed.type.shape.size()) return {};
    for (Int axis = 0; axis < std::ssize(shape); ++axis) {
      if (const Int change = shape[axis] - assumed.type.shape[axis]) axes[change].push_back({assumed.tensor, axis});
    }
  }
  return axes;
}

}  // namespace

Stage StageSource::plan(const StageSite& site, const Slots& slots, const GrowingAxes& growing) {
  if (growing.empty()) look_for_cut(site, slots);
  if (cut_ && growing.empty()) {
    StageDraft head = StageDraft::of_run(site.graph, site.schedule, site.begin, *cut_, slots, site.backend);
    if (head.stage.end > site.begin) return head.plan(site.schedule, site.backend);
  }
  if (StageTemplate* found = find_or_make_template(site, slots, growing)) return found->plan(slots, site.backend);
  Stage stage = plan_stage(site.graph, site.schedule, site.begin, slots, site.backend, /*stepwise=*/false);
  if (std::ranges::none_of(stage.assumptions,
                           [](const Stage::Assumption& assumed) { return assumed.data.has_value(); })) {
    earlier_.push_front(stage.assumptions);
    if (earlier_.size() > kMostKept) earlier_.pop_back();
  }
  return stage;
}

StageTemplate* StageSource::find_or_make_template(const StageSite& site, const Slots& slots,
                                                  const GrowingAxes& growing) {
  const auto found = std::ranges::find_if(templates_, [&](const StageTemplate& each) { return each.fits(slots); });
  if (found != templates_.end()) return &*found;

  GrowingAxes axes = growing.empty() ? axes_that_changed(slots) : growing;
  const auto extent = [&](const GrowingAxis& each) { return slots[each.tensor].type().shape[each.axis]; };
  std::ranges::stable_sort(axes, {}, extent);
  if (axes.empty() || extent(axes[0]) < StageTemplate::kLeastLength) return nullptr;
  if (plans_to_wait_ > 0) {
    --plans_to_wait_;
    return nullptr;
  }
  const bool counts_up = !growing.empty() || differences(earlier_.front(), slots).contains(1);
  std::optional<StageTemplate> made = StageTemplate::make(site, slots, axes, counts_up);
  plans_to_wait_ = made ? 0 : pause_;
  pause_ = made ? 1 : std::min(pause_ * kPauseGrowth, kLongestPause);
  if (!made) return nullptr;
  if (templates_.size() == kMostKept) templates_.pop_back();
  return &templates_.emplace_front(std::move(*made));
}

// Where both the batch and the length change from run to run, a template for each batch size serves more runs than one
// for each length.
GrowingAxes StageSource::axes_that_changed(const Slots& slots) const {
  GrowingAxes batch_axes;
  for (const Assumptions& assumptions : earlier_) {
    std::map<Int, GrowingAxes> lengths = differences(assumptions, slots);
    if (lengths.size() != 1) continue;
    GrowingAxes& axes = lengths.begin()->second;
    if (std::ranges::any_of(axes, &GrowingAxis::axis)) return axes;
    if (batch_axes.empty()) batch_axes = std::move(axes);
  }
  return batch_axes;
}

// The first stage is often the only one, and then a repeated run must allocate nothing.
void StageSource::look_for_cut(const StageSite& site, const Slots& slots) {
  if (has_looked_for_cut_ || site.begin == 0 || earlier_.empty()) return;
  const std::map<Int, GrowingAxes> lengths = differences(earlier_.front(), slots);
  if (lengths.size() != 2) return;
  has_looked_for_cut_ = true;
  for (const auto& [change, axes] : lengths) {
    if (!cut_) cut_ = find_cut(site, slots, axes);
  }
}

}  // namespace flatrun::runtime
