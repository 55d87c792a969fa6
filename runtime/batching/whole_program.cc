#include "runtime/batching/whole_program.h"

#include "runtime/plan/task_lowering.h"

namespace flatrun::runtime {

std::unique_ptr<ops::Program> lower_whole(const BoundGraph& graph, const Schedule& schedule,
                                          const std::vector<TensorType>& fed, const Backend& backend) {
  auto program = std::make_unique<ops::Program>(backend.evaluator(), ops::Folding::kAll);
  Slots slots = slots_without_data(schedule, fed);
  TaskLowering lowering(graph, schedule, slots, *program);
  for (const graph::TensorId input : schedule.fed) {
    Slot& slot = slots[input];
    if (slot.tensor.size() == 0) slot.constant = ops::make_constant(slot.tensor);
    lowering.value_of(input);  // so that the program begins with its inputs, in this order
  }
  for (const Task& task : schedule.tasks) {
    if (!lowering.add(task)) return nullptr;
  }
  for (const graph::TensorId output : schedule.wanted) {
    if (!program->outputs.emplace_back(lowering.value_of(output))) return nullptr;
  }
  program->prune();
  return program;
}

}  // namespace flatrun::runtime
