#include "runtime/lengths/stage_cut.h"

#include <algorithm>

#include "runtime/plan/task_lowering.h"

namespace flatrun::runtime {
namespace {

bool differ(ops::Value a, ops::Value b) {
  if (!a || !b) return static_cast<bool>(a) != static_cast<bool>(b);
  if (a.is_constant() && b.is_constant()) return a.definition().constant->digest != b.definition().constant->digest;
  return a.type() != b.type();
}

}  // namespace

std::optional<std::size_t> find_cut(const StageSite& site, const Slots& slots, const GrowingAxes& axes) try {
  const Slots longer_slots = grown(slots, axes, 1);
  ops::Program program(site.backend.evaluator(), ops::Folding::kWeights);
  ops::Program longer_program(site.backend.evaluator(), ops::Folding::kWeights);
  TaskLowering lowering(site.graph, site.schedule, slots, program);
  TaskLowering longer(site.graph, site.schedule, longer_slots, longer_program);
  const auto sees_length = [&](graph::TensorId input) {
    return differ(lowering.value_of(input), longer.value_of(input));
  };

  std::size_t head = 0;
  std::size_t count = 0;
  for (const Task& task : std::span(site.schedule.tasks).subspan(site.begin)) {
    if (!lowering.add(task) || !longer.add(task)) break;
    ++count;
    if (std::ranges::any_of(task.inputs, sees_length)) head = count;
  }
  return head > 0 && head <= count / 4 ? std::optional(site.begin + head) : std::nullopt;
} catch (const Error& error) {
  if (is_interruption(error)) throw;
  return std::nullopt;
}

}  // namespace flatrun::runtime
