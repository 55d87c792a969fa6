#include "runtime/plan/stage_draft.h"

#include <unordered_map>

#include "runtime/plan/lowering.h"
#include "runtime/plan/task_lowering.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;
using ops::Value;

constexpr std::size_t kMostAssumedBytes = 1024;

void assume(Stage& stage, const Schedule& schedule, TensorId tensor, const Slot& slot) {
  if (schedule.stored[tensor]) return;
  Stage::Assumption& assumption = stage.assumptions.emplace_back(tensor, slot.type());
  if (slot.constant) assumption.constant = slot.constant->digest;
  assumption.dead = slot.dead;
  assumption.on_device = slot.on_device != nullptr;
  assumption.holds = slot.holds;
}

void note_input(StageDraft& draft, const Schedule& schedule, TensorId tensor, const Slot& slot, Value value) {
  assume(draft.stage, schedule, tensor, slot);
  if (!value || value.is_constant()) return;
  draft.stage.inputs.push_back(tensor);
  draft.residence.inputs.push_back(slot.on_device != nullptr);
}

void note_results(StageDraft& draft, const Schedule& schedule, TaskLowering& lowering) {
  Stage& stage = draft.stage;
  for (const TensorId tensor : lowering.produced()) {
    if (schedule.needed_until[tensor] <= stage.end && !schedule.is_awaited[tensor]) continue;
    draft.results.emplace_back(tensor, lowering.value_of(tensor));
  }
  for (const Stage::Assumption& assumption : stage.assumptions) {
    if (schedule.needed_until[assumption.tensor] <= stage.end) stage.expired.push_back(assumption.tensor);
  }
}

}  // namespace

StageDraft StageDraft::of_run(const BoundGraph& graph, const Schedule& schedule, std::size_t begin, std::size_t limit,
                              const Slots& slots, const Backend& backend, bool keeps_history) {
  const ops::Folding folding = backend.optimize ? ops::Folding::kWeights : ops::Folding::kShapes;
  StageDraft draft{.stage = {.end = begin}, .program = std::make_unique<ops::Program>(backend.evaluator(), folding)};
  if (keeps_history) draft.program->keep_history();
  TaskLowering lowering(graph, schedule, slots, *draft.program);
  while (draft.stage.end < limit && lowering.add(schedule.tasks[draft.stage.end])) ++draft.stage.end;
  if (draft.stage.end == begin) return draft;
  for (const auto& [tensor, value] : lowering.imports()) note_input(draft, schedule, tensor, slots[tensor], value);
  note_results(draft, schedule, lowering);
  return draft;
}

StageDraft StageDraft::of_lone_node(const BoundGraph& graph, const Schedule& schedule, std::size_t position,
                                    const Slots& slots, const Backend& backend) {
  const Task& task = schedule.tasks[position];
  std::vector<const Slot*> inputs;
  for (const TensorId input : task.inputs) inputs.push_back(input == kNone ? nullptr : &slots[input]);
  LoneNode lone = lower_alone(graph.source().node(task.node), *graph.op(task.node), inputs, backend);
  StageDraft draft{.stage = {.end = position + 1}, .program = std::move(lone.program), .has_read_data = true};
  for (const TensorId awaited : task.awaited) assume(draft.stage, schedule, awaited, slots[awaited]);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == nullptr) continue;
    note_input(draft, schedule, task.inputs[i], *inputs[i], lone.inputs[i]);
    if (!lone.was_read[i]) continue;
    draft.stage.assumptions.back().data = lone.inputs[i].read();
    draft.stage.worth_keeping &= byte_size(inputs[i]->type()) <= kMostAssumedBytes;
  }
  TaskLowering lowering(graph, schedule, slots, *draft.program);
  lowering.define_results(task, lone.results);
  note_results(draft, schedule, lowering);
  return draft;
}

// A constant that came from data is passed on as data, or every later stage would be planned anew for each value.
void StageDraft::place_results(const Schedule& schedule, const Backend& backend) {
  std::unordered_map<int, TensorId> input_tensors;  // by value
  for (std::size_t i = 0; i < stage.inputs.size(); ++i)
    input_tensors[program->inputs[i].definition().id] = stage.inputs[i];
  program->outputs.clear();
  for (const auto& [tensor, value] : results) {
    if (!value) {
      stage.known.emplace_back(tensor, Slot{.dead = true});
    } else if (value.is_constant()) {
      stage.known.emplace_back(tensor, has_read_data ? Slot{backend.memory.kept(value.read())}
                                                     : Slot{.constant = value.definition().constant});
    } else if (const auto input = input_tensors.find(value.definition().id); input != input_tensors.end()) {
      stage.forwarded.emplace_back(tensor, input->second);
    } else {
      stage.outputs.push_back(tensor);
      program->outputs.push_back(value);
      residence.outputs.push_back(backend.accelerator && schedule.needed_until[tensor] != Schedule::kForever);
    }
  }
}

Stage StageDraft::plan(const Schedule& schedule, const Backend& backend) {
  kernels::WeightCache::Receipt receipt;
  place_results(schedule, backend);
  stage.plan = compile(*program, backend, residence);
  stage.measure_footprint(std::move(receipt.sizes));
  return std::move(stage);
}

}  // namespace flatrun::runtime
