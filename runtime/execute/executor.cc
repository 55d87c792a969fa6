#include "runtime/execute/executor.h"

#include "graph/base/check.h"
#include "graph/declared_shape.h"
#include "graph/tensor/cast.h"
#include "runtime/execute/control_flow.h"
#include "runtime/execute/shape_hint.h"

namespace flatrun::runtime {
namespace {

using graph::kNone;
using graph::TensorId;

Tensor admit(const graph::Variable& variable, const Tensor& value) try {
  require_allowed_shape(variable, value.shape());
  return !variable.dtype || variable.dtype == value.dtype() ? value : convert_faithfully(value, *variable.dtype);
} catch (...) {
  rethrow_in(text("input '{}'", variable.name));
}

}  // namespace

Executor::Executor(const BoundGraph& graph, const Backend& backend)
    : graph_(graph), backend_(backend), space_(backend) {}

void Executor::run(Route& route, std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunControl& control) {
  const Schedule& schedule = route.schedule();
  require(inputs.size() == schedule.fed.size() && outputs.size() == schedule.wanted.size(),
          "expected {} inputs and {} outputs, found {} and {}", schedule.fed.size(), schedule.wanted.size(),
          inputs.size(), outputs.size());
  const RunOptions& options = control.options();
  space_.prepare(schedule, route.id());
  output_index_.resize(schedule.tensor_count(), kNone);
  bool planning = false;
  try {
    feed(schedule, inputs);
    for (const std::size_t index : overlaps_.find(outputs, inputs)) outputs[index] = {};
    delivered_.assign(outputs.size(), false);
    for (int index = 0; const TensorId tensor : schedule.wanted) output_index_[tensor] = index++;
    for (std::size_t position = 0; position < schedule.tasks.size();) {
      control.check_wanted();
      if (schedule.tasks[position].kind != Task::Kind::kStaged) {
        position = steer(graph_, schedule, position, space_);
        continue;
      }
      planning = true;
      const std::shared_ptr<const Stage> stage = route.stage(position, space_.slots(), options.observe != nullptr);
      planning = false;
      run_stage(*stage, outputs, control);
      if (options.observe) show_results(schedule, position, options);
      position = stage->end;
    }
    deliver(schedule, outputs);
    clear(schedule);
  } catch (const Error& error) {
    clear(schedule);
    if (!planning || error.kind() != ErrorKind::kInvalidArgument) throw;
    fail(error.kind(), "{}{}", error.what(), shape_hint(graph_.source(), schedule.fed, inputs));
  } catch (...) {
    clear(schedule);
    throw;
  }
}

void Executor::feed(const Schedule& schedule, std::span<const Tensor> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    space_.set(schedule.fed[i], {admit(graph_.source().variable(schedule.fed[i]), inputs[i])});
  }
}

void Executor::run_stage(const Stage& stage, std::span<Tensor> outputs, const RunControl& control) {
  const Int length = stage.length_for(space_.slots());
  addresses_.clear();
  for (const TensorId input : stage.inputs) addresses_.push_back(space_[input].address());
  for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
    const TensorType resized = stage.lengths ? stage.plan.resized_outputs[i].at(length) : TensorType();
    const TensorType& type = stage.lengths ? resized : stage.plan.outputs[i];
    if (stage.plan.stays_on_device[i]) {
      space_.set(stage.outputs[i], {.on_device = space_.device().tensor(type)});
      addresses_.push_back(space_[stage.outputs[i]].address());
      continue;
    }
    const int index = output_index_[stage.outputs[i]];
    Tensor result = index != kNone && outputs[index].type() == type ? outputs[index] : backend_.memory.tensor(type);
    if (index != kNone) {
      outputs[index] = result;
      delivered_[index] = true;
    }
    addresses_.push_back(result.data());
    space_.set(stage.outputs[i], {std::move(result)});
  }
  space_.execute(stage.plan, addresses_, control, {.length = length, .room = length});
  for (const auto& [tensor, slot] : stage.known) space_.set(tensor, slot);
  for (const auto& [tensor, source] : stage.forwarded) space_.set(tensor, space_[source]);
  for (const TensorId tensor : stage.expired) space_.release(tensor);
}

void Executor::show_results(const Schedule& schedule, std::size_t position, const RunOptions& options) const {
  const Task& task = schedule.tasks[position];
  if (task.node == kNone) return;
  for (const TensorId output : task.outputs) {
    if (output == kNone || schedule.needed_until[output] <= position + 1) continue;
    const Slot& slot = space_[output];
    if (slot.dead || slot.holds != Holds::kTensor) continue;
    options.observe(graph_.source().variable(output).name, slot.value());
  }
}

// What no kernel wrote is copied, so that the caller never holds the model's memory.
void Executor::deliver(const Schedule& schedule, std::span<Tensor> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (delivered_[i]) continue;
    const TensorId tensor = schedule.wanted[i];
    require(!space_[tensor].dead, "'{}' has no value: it is on a branch that was not taken",
            graph_.source().variable(tensor).name);
    const Tensor value = space_[tensor].value();
    if (outputs[i].type() != value.type()) outputs[i] = backend_.memory.tensor(value.type());
    copy_elements(value, outputs[i]);
  }
}

void Executor::clear(const Schedule& schedule) {
  space_.release_all();
  for (const TensorId tensor : schedule.wanted) output_index_[tensor] = kNone;
}

}  // namespace flatrun::runtime
