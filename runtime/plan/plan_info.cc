#include "runtime/plan/plan_info.h"

#include <algorithm>
#include <unordered_map>

#include "graph/base/check.h"
#include "runtime/plan/stage.h"
#include "runtime/plan/task_lowering.h"

namespace flatrun::runtime {
namespace {

std::vector<NodeInfo> describe_steps(const graph::Graph& graph, const ops::Program& program, const Stage& stage) {
  std::unordered_map<int, std::string> names;  // by value
  const auto name_after = [&](const ops::Values& values, const TensorIds& tensors) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (tensors[i] < std::ssize(graph.variables()))
        names.emplace(values[i].definition().id, graph.variable(tensors[i]).name);
    }
  };
  name_after(program.inputs, stage.inputs);
  name_after(program.outputs, stage.outputs);
  const auto names_of = [&](const ops::Values& values) {
    std::vector<std::string> list;
    for (const ops::Value value : values) {
      std::string& name = names[value.definition().id];
      if (name.empty() && !value.is_constant()) {
        for (name = text("%{}", value.definition().id); graph.find(name) != graph::kNone;) name += '\'';
      }
      list.push_back(name);
    }
    return list;
  };
  std::vector<NodeInfo> steps;
  for (const ops::Instruction* step : program.instructions) {
    steps.push_back({step->origin == nullptr ? "" : step->origin->name, std::string(step->primitive.name()),
                     names_of(step->inputs), names_of(step->outputs), /*supported=*/true});
  }
  return steps;
}

}  // namespace

PlanInfo describe_plan(const BoundGraph& graph, const Schedule& schedule, const std::vector<TensorType>& fed,
                       const Backend& backend) {
  const Slots slots = slots_without_data(schedule, fed);
  PlanInfo info;
  const Stage stage =
      plan_first_stage(graph, schedule, slots, backend, [&](const ops::Program& program, const Stage& planned) {
        info.steps = describe_steps(graph.source(), program, planned);
      });
  info.working_bytes = stage.plan.arena_bytes + stage.plan.device_arena_bytes;
  for (const TensorType& result : stage.plan.outputs) info.result_bytes += byte_size(result);
  const auto later = std::span(schedule.tasks).subspan(stage.end);
  const auto next = std::ranges::find_if(later, [](const Task& task) { return task.node != graph::kNone; });
  if (next != later.end()) info.stops_at = graph.source().node(next->node).name;
  return info;
}

}  // namespace flatrun::runtime
