#include "runtime/session/context_limit.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "graph/base/check.h"
#include "runtime/plan/task_lowering.h"

namespace flatrun::runtime {
namespace {

// -1 if there is none.
Int number_after(std::string_view lead, std::string_view message) {
  Int number = -1;
  if (const std::size_t at = message.rfind(lead); at != std::string_view::npos) {
    const std::string_view rest = message.substr(at + lead.size());
    std::from_chars(rest.data(), rest.data() + rest.size(), number);
  }
  return number;
}

// Whether the message is that of kernels::fail_on_index, for a table that ends among the new positions.
bool misses_a_position(std::string_view message, Int length, Int new_length) {
  constexpr Int kMostReservedRows = 2;  // that some tables have before position 0
  const auto is_new = [&](Int position) { return position >= length && position < new_length + kMostReservedRows; };
  return is_new(number_after("index ", message)) &&
         is_new(number_after("is out of range for an axis of size ", message));
}

// Whether the ops take the call's shapes, once each growing axis is so much shorter.
bool accepts_shapes(const BoundGraph& graph, const Backend& backend, const Call& call, Int reduction) try {
  const Schedule& schedule = call.schedule();
  std::vector<TensorType> types;
  for (const Tensor& input : call.inputs) types.push_back(input.type());
  for (const auto& [tensor, axis] : call.guidance.growing) {
    types[std::ranges::find(schedule.fed, tensor) - schedule.fed.begin()].shape.at(axis) -= reduction;
  }
  Slots slots = slots_without_data(schedule, types);
  for (std::size_t i = 0; i < types.size(); ++i) slots[schedule.fed[i]].constant = call.guidance.constants[i];
  ops::Program program(backend.evaluator(), ops::Folding::kShapes);
  TaskLowering lowering(graph, schedule, slots, program);
  return std::ranges::all_of(schedule.tasks, [&](const Task& task) { return lowering.add(task); });
} catch (const Error&) {
  return false;
}

}  // namespace

void require_within_max_length(Int length, Int max_length) {
  require(max_length == 0 || length <= max_length,
          "the context is full: the cache would have {} positions, and max_length is {}", length, max_length);
}

// A table that is gathered from fails the run, and one that is sliced fails the planning. An input of a wrong length
// does that too, but it does not suit two shorter caches.
void rethrow_with_context(const BoundGraph& graph, const Backend& backend, const Call& call, Int length) try {
  throw;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kInvalidArgument || call.guidance.growing.empty()) throw;
  const Int new_length = length + call.new_positions();
  const auto accepts = [&](Int shorter) { return accepts_shapes(graph, backend, call, length - shorter); };
  const bool is_unplanned = !call.guidance.first_stage && length > 2;
  const bool is_full = misses_a_position(error.what(), length, new_length) ||
                       (is_unplanned && accepts(1) && accepts(2) && !accepts(length));
  if (!is_full) throw;
  fail(error.kind(), "the context is full: the cache would have {} positions, which is more than the model takes ({})",
       new_length, error.what());
}

}  // namespace flatrun::runtime
