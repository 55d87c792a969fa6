#include "runtime/execute/control_flow.h"

#include <algorithm>

#include "graph/base/check.h"
#include "runtime/execute/lists.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;
using ops::Control;

bool is_true(const Slot& predicate) {
  predicate.require_tensor();
  require(element_count(predicate.type().shape) == 1, "the predicate must be a single value, found {}",
          predicate.type());
  return predicate.value().to(DType::kBool).values<bool>()[0];
}

void kill(const TensorIds& tensors, VariableSpace& space) {
  for (const TensorId tensor : tensors) space.set(tensor, {.dead = true});
}

// A loop variable becomes data. As a constant it would be folded, and each iteration planned anew.
Slot as_data(Slot slot) {
  if (slot.constant) slot.tensor = std::exchange(slot.constant, nullptr)->load();
  return slot;
}

void run_switch(const Task& task, VariableSpace& space) {
  require(task.inputs.size() == 2, "expected data and a predicate, found {} inputs", task.inputs.size());
  const std::size_t taken = is_true(space[task.inputs[1]]) ? 1 : 0;
  for (std::size_t i = 0; i < task.outputs.size(); ++i) {
    space.set(task.outputs[i], i == taken ? space[task.inputs[0]] : Slot{.dead = true});
  }
}

void run_control(const BoundGraph& graph, const Task& task, VariableSpace& space) try {
  const auto is_dead = [&](TensorId tensor) { return tensor != kNone && space[tensor].dead; };
  const bool inputs_are_dead = task.control == Control::kMerge ? std::ranges::all_of(task.inputs, is_dead)
                                                               : std::ranges::any_of(task.inputs, is_dead);
  if (inputs_are_dead || std::ranges::any_of(task.awaited, is_dead)) {
    if (task.control != Control::kExit) kill(task.outputs, space);  // an exit keeps what an earlier iteration gave it
  } else if (task.control == Control::kSwitch) {
    run_switch(task, space);
  } else if (task.control == Control::kList) {
    run_list_op(graph, task, space);
  } else {
    const Slot& live = space[*std::ranges::find_if_not(task.inputs, is_dead)];
    space.set(task.outputs[0], task.carries ? as_data(live) : live);
  }
} catch (...) {
  rethrow_in(graph.source().node(task.node).label());
}

void begin_loop(const Loop& loop, VariableSpace& space) {
  for (const Loop::Carried& carried : loop.carried) space.set(carried.next, {.dead = true});
  kill(loop.exits, space);
}

// False if the loop is over.
bool begin_next_iteration(const Loop& loop, VariableSpace& space) {
  // Without a control dependency, a loop variable that is set to a constant never dies. So the condition decides.
  if (loop.condition != kNone && (space[loop.condition].dead || !is_true(space[loop.condition]))) return false;
  bool any_live = false;
  for (const Loop::Carried& carried : loop.carried) {
    any_live |= !space[carried.result].dead;
    space.set(carried.next, space[carried.result]);
  }
  kill(loop.initial, space);
  return any_live;
}

}  // namespace

std::size_t steer(const BoundGraph& graph, const Schedule& schedule, std::size_t position, VariableSpace& space) {
  const Task& task = schedule.tasks[position];
  if (task.kind == Task::Kind::kLoopBegin) begin_loop(schedule.loops[task.loop], space);
  if (task.kind == Task::Kind::kControl) run_control(graph, task, space);
  if (task.kind == Task::Kind::kLoopEnd && begin_next_iteration(schedule.loops[task.loop], space)) {
    return schedule.loops[task.loop].begin + 1;
  }
  for (const TensorId input : task.inputs) {
    if (input != kNone && schedule.needed_until[input] <= position + 1) space.release(input);
  }
  return position + 1;
}

}  // namespace flatrun::runtime
