#include "runtime/plan/stage.h"

#include <algorithm>
#include <cstring>

#include "runtime/plan/stage_draft.h"

namespace flatrun::runtime {
namespace {

bool same_data(const Tensor& a, const Tensor& b) {
  if (a.dtype() == DType::kString) return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  return a.size() == 0 || std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

bool has_assumed_type(const TensorType& type, const Stage::Assumption& assumed, Int length) {
  if (assumed.growing_axes.empty()) return type == assumed.type;
  if (type.dtype != assumed.type.dtype || type.shape.size() != assumed.type.shape.size()) return false;
  for (Int axis = 0; axis < std::ssize(type.shape); ++axis) {
    const Int growth = std::ranges::count(assumed.growing_axes, axis) * length;
    if (type.shape[axis] != assumed.type.shape[axis] + growth) return false;
  }
  return true;
}

}  // namespace

Int Stage::length_for(const Slots& slots) const {
  if (!lengths) return 0;
  const Assumption& assumed = assumptions[lengths->measured_on];
  const Shape& shape = slots[assumed.tensor].type().shape;
  const Int axis = assumed.growing_axes[0];
  return axis < std::ssize(shape) ? shape[axis] - assumed.type.shape[axis] : -1;
}

bool Stage::fits(const Slots& slots) const {
  const Int length = length_for(slots);
  if (lengths && (length < lengths->least || length > lengths->most)) return false;
  return std::ranges::all_of(assumptions, [&](const Assumption& assumed) {
    const Slot& slot = slots[assumed.tensor];
    if (slot.dead || assumed.dead) return slot.dead == assumed.dead;
    if (slot.constant) return assumed.constant == slot.constant->digest;
    return !assumed.constant && has_assumed_type(slot.type(), assumed, length) &&
           assumed.on_device == (slot.on_device != nullptr) && assumed.holds == slot.holds &&
           (!assumed.data || same_data(*assumed.data, slot.value()));
  });
}

void Stage::measure_footprint(std::map<const void*, std::size_t> shared) {
  // A step with its kernel's attributes and tables, and a tensor with its shape, as measured on common models.
  constexpr std::size_t kStepBytes = 1024;
  constexpr std::size_t kTensorBytes = 256;
  std::size_t own_bytes =
      kStepBytes * (1 + plan.steps.size()) + kTensorBytes * (assumptions.size() + known.size() + plan.constants.size());
  for (const auto& [tensor, slot] : known) {
    own_bytes += slot.tensor.byte_size();
    const bool is_held = slot.constant && slot.constant->deferred_steps == 0;
    if (is_held) shared[slot.constant.get()] = byte_size(slot.constant->type);
  }
  footprint = {own_bytes, {shared.begin(), shared.end()}};
}

Stage plan_stage(const BoundGraph& graph, const Schedule& schedule, std::size_t begin, const Slots& slots,
                 const Backend& backend, bool stepwise) {
  StageDraft draft =
      StageDraft::of_run(graph, schedule, begin, stepwise ? begin + 1 : schedule.tasks.size(), slots, backend);
  if (draft.stage.end == begin) draft = StageDraft::of_lone_node(graph, schedule, begin, slots, backend);
  draft.stage.stepwise = stepwise;
  return draft.plan(schedule, backend);
}

Stage plan_first_stage(const BoundGraph& graph, const Schedule& schedule, const Slots& slots, const Backend& backend,
                       const Review& review) {
  StageDraft draft = StageDraft::of_run(graph, schedule, 0, schedule.tasks.size(), slots, backend);
  if (draft.stage.end == 0) return std::move(draft.stage);
  Stage stage = draft.plan(schedule, backend);
  review(*draft.program, stage);
  return stage;
}

}  // namespace flatrun::runtime
