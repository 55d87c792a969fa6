#include "runtime/plan/updates.h"

#include <algorithm>
#include <optional>

#include "ops/primitives/attention.h"
#include "ops/primitives/movement.h"
#include "ops/primitives/write_rows.h"

namespace flatrun::runtime {
namespace {

using ops::Value;

// By value, how often it is the keys or values of attention, the one reader that knows of a cache's spare room.
std::vector<int> count_reads_as_cache(const ops::Program& program) {
  std::vector<int> reads(program.value_count());
  for (const ops::Instruction* instruction : program.instructions) {
    if (instruction->primitive.as<ops::Attention>() == nullptr) continue;
    ++reads[instruction->inputs[ops::Attention::kKeys].definition().id];
    ++reads[instruction->inputs[ops::Attention::kValues].definition().id];
  }
  return reads;
}

std::optional<Int> written_axis(Value result) {
  if (const auto* write = result.made_by<ops::WriteRows>()) return write->axis;
  const auto* concat = result.made_by<ops::Concat>();
  if (concat != nullptr && result.definition().producer->inputs.size() == 2) return concat->axis;
  return std::nullopt;
}

}  // namespace

std::vector<Update> find_updates(const ops::Program& program, const std::vector<bool>& varies) {
  const auto grows = [&](Value value) { return !varies.empty() && varies[value.definition().id]; };
  const std::vector<int> reads_as_cache = varies.empty() ? std::vector<int>() : count_reads_as_cache(program);
  std::vector<Update> updates;
  for (std::size_t output = 0; output < program.outputs.size(); ++output) {
    const Value after = program.outputs[output];
    const std::optional<Int> axis = written_axis(after);
    if (!axis) continue;
    const Value before = after.operand(0);
    const auto input = std::ranges::find_if(program.inputs, [&](Value value) { return value.is(before); });
    const auto copies = std::ranges::count_if(program.outputs, [&](Value value) { return value.is(after); });
    if (input == program.inputs.end() || !before.is_used_once() || copies > 1) continue;
    const bool may_be_in_place = grows(after)
                                     ? grows(before) && !grows(after.operand(1)) &&
                                           after.definition().uses == 1 + reads_as_cache[after.definition().id]
                                     : after.made_by<ops::WriteRows>() != nullptr && after.type() == before.type();
    if (may_be_in_place) {
      updates.push_back({static_cast<std::size_t>(input - program.inputs.begin()), output, *axis, grows(after)});
    }
  }
  return updates;
}

}  // namespace flatrun::runtime
