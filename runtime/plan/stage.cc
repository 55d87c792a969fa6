#include "runtime/plan/stage.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "runtime/plan/lowering.h"
#include "runtime/plan/task_lowering.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;
using ops::Value;

constexpr std::size_t kMostAssumedBytes = 1024;

class StagePlanner {
 public:
  StagePlanner(const BoundGraph& graph, const Schedule& schedule, const Slots& slots, const Backend& backend)
      : graph_(graph), schedule_(schedule), slots_(slots), backend_(backend) {}

  // As many tasks as can be lowered without reading data, which may be none.
  Stage plan_run(std::size_t begin, std::size_t limit, const Review& review = nullptr) && {
    ops::Program program(backend_.evaluator(), backend_.optimize ? ops::Folding::kWeights : ops::Folding::kShapes);
    TaskLowering lowering(graph_, schedule_, slots_, program);
    stage_.end = begin;
    while (stage_.end < limit && lowering.add(schedule_.tasks[stage_.end])) ++stage_.end;
    if (stage_.end == begin) return std::move(stage_);
    for (const auto& [tensor, value] : lowering.imports()) note_input(tensor, value);
    finish(lowering, program, /*from_data=*/false);
    if (review) review(program, stage_);
    return std::move(stage_);
  }

  // One node, for the data that it reads.
  Stage plan_alone(std::size_t position) && {
    const Task& task = schedule_.tasks[position];
    std::vector<const Slot*> inputs;
    for (const TensorId input : task.inputs) inputs.push_back(input == kNone ? nullptr : &slots_[input]);
    const LoneNode lone = lower_alone(graph_.source().node(task.node), *graph_.op(task.node), inputs, backend_);
    for (const TensorId awaited : task.awaited) assume(awaited);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr) continue;
      note_input(task.inputs[i], lone.inputs[i]);
      if (!lone.was_read[i]) continue;
      stage_.assumptions.back().data = lone.inputs[i].read();
      stage_.worth_keeping &= byte_size(inputs[i]->type()) <= kMostAssumedBytes;
    }
    TaskLowering lowering(graph_, schedule_, slots_, *lone.program);
    lowering.define_results(task, lone.results);
    stage_.end = position + 1;
    finish(lowering, *lone.program, /*from_data=*/true);
    return std::move(stage_);
  }

 private:
  void assume(TensorId tensor) {
    if (schedule_.stored[tensor]) return;
    const Slot& slot = slots_[tensor];
    Stage::Assumption& assumption = stage_.assumptions.emplace_back(tensor, slot.type());
    if (slot.constant) assumption.constant = slot.constant->digest;
    assumption.dead = slot.dead;
    assumption.on_device = slot.on_device != nullptr;
    assumption.holds = slot.holds;
  }

  void note_input(TensorId tensor, Value value) {
    assume(tensor);
    if (!value || value.is_constant()) return;
    stage_.inputs.push_back(tensor);
    residence_.inputs.push_back(slots_[tensor].on_device != nullptr);
    input_tensors_[value.definition().id] = tensor;
  }

  // A constant that came from data is passed on as data, or every later stage would be planned anew for each value.
  void finish(TaskLowering& lowering, ops::Program& program, bool from_data) {
    program.outputs.clear();
    for (const TensorId tensor : lowering.produced()) {
      if (schedule_.needed_until[tensor] <= stage_.end && !schedule_.is_awaited[tensor]) continue;
      const Value value = lowering.value_of(tensor);
      if (!value) {
        stage_.known.emplace_back(tensor, Slot{.dead = true});
      } else if (value.is_constant()) {
        stage_.known.emplace_back(tensor, from_data ? Slot{backend_.memory.kept(value.read())}
                                                    : Slot{.constant = value.definition().constant});
      } else if (const auto input = input_tensors_.find(value.definition().id); input != input_tensors_.end()) {
        stage_.forwarded.emplace_back(tensor, input->second);
      } else {
        stage_.outputs.push_back(tensor);
        program.outputs.push_back(value);
        residence_.outputs.push_back(backend_.accelerator && schedule_.needed_until[tensor] != Schedule::kForever);
      }
    }
    for (const Stage::Assumption& assumption : stage_.assumptions) {
      if (schedule_.needed_until[assumption.tensor] <= stage_.end) stage_.expired.push_back(assumption.tensor);
    }
    stage_.plan = compile(program, backend_, residence_);
  }

  const BoundGraph& graph_;
  const Schedule& schedule_;
  const Slots& slots_;
  const Backend& backend_;
  Stage stage_;
  Residence residence_;
  std::unordered_map<int, TensorId> input_tensors_;  // by the id of a program input
};

bool same_data(const Tensor& a, const Tensor& b) {
  if (a.dtype() == DType::kString) return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  return a.size() == 0 || std::memcmp(a.data(), b.data(), a.byte_size()) == 0;
}

Stage::Footprint measure(const Stage& stage, std::map<const void*, std::size_t> shared) {
  // A step with its kernel's attributes and tables, and a tensor with its shape, as measured on common models.
  constexpr std::size_t kStepBytes = 1024;
  constexpr std::size_t kTensorBytes = 256;
  std::size_t own_bytes = kStepBytes * (1 + stage.plan.steps.size()) +
                          kTensorBytes * (stage.assumptions.size() + stage.known.size() + stage.plan.constants.size());
  for (const auto& [tensor, slot] : stage.known) {
    own_bytes += slot.tensor.byte_size();
    const bool is_held = slot.constant && slot.constant->deferred_steps == 0;
    if (is_held) shared[slot.constant.get()] = byte_size(slot.constant->type);
  }
  return {own_bytes, {shared.begin(), shared.end()}};
}

}  // namespace

bool Stage::fits(const Slots& slots) const {
  return std::ranges::all_of(assumptions, [&](const Assumption& assumed) {
    const Slot& slot = slots[assumed.tensor];
    if (slot.dead || assumed.dead) return slot.dead == assumed.dead;
    if (slot.constant) return assumed.constant == slot.constant->digest;
    return !assumed.constant && assumed.type == slot.type() && assumed.on_device == (slot.on_device != nullptr) &&
           assumed.holds == slot.holds && (!assumed.data || same_data(*assumed.data, slot.value()));
  });
}

Stage plan_stage(const BoundGraph& graph, const Schedule& schedule, std::size_t begin, const Slots& slots,
                 const Backend& backend, bool stepwise) {
  kernels::WeightCache::Receipt receipt;
  Stage stage =
      StagePlanner(graph, schedule, slots, backend).plan_run(begin, stepwise ? begin + 1 : schedule.tasks.size());
  if (stage.end == begin) stage = StagePlanner(graph, schedule, slots, backend).plan_alone(begin);
  stage.stepwise = stepwise;
  stage.footprint = measure(stage, std::move(receipt.sizes));
  return stage;
}

Stage plan_first_stage(const BoundGraph& graph, const Schedule& schedule, const Slots& slots, const Backend& backend,
                       const Review& review) {
  return StagePlanner(graph, schedule, slots, backend).plan_run(0, schedule.tasks.size(), review);
}

}  // namespace flatrun::runtime
