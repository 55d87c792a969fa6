#include "runtime/plan/memory_planner.h"

#include <array>

#include "kernels/gpu/launch.h"
#include "runtime/plan/arena_layout.h"

namespace flatrun::runtime {

void lay_out(Plan& plan, const std::vector<std::vector<Place>>& operands) {
  std::array arenas{ArenaLayout(), ArenaLayout(kernels::gpu::kDeviceAlignment)};
  std::vector<std::vector<std::pair<const Buffer*, std::size_t>>> freed_after(plan.steps.size());
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    Step& step = plan.steps[index];
    step.operands.reserve(operands[index].size());
    const auto note_use = [&](const Address& start, std::size_t size) {
      if (kGuardsArena && start.base == plan.arena_base(kHost)) step.uses.push_back({start.offset, size});
    };
    for (const auto& [buffer, offset] : operands[index]) {
      if (buffer == nullptr) {
        step.operands.push_back({plan.absolute_base(), 0});
        continue;
      }
      if (!buffer->address) {
        const std::size_t taken = arenas[buffer->side].take(buffer->size);
        freed_after[buffer->last_step].emplace_back(buffer, taken);
        buffer->address = Address{plan.arena_base(buffer->side), taken};
      }
      const Address start = buffer->address.value_or(Address{});
      step.operands.push_back({start.base, start.offset + offset});
      note_use(start, buffer->size);
    }
    const Side side = step.recordable ? kDevice : kHost;
    step.scratch = {plan.arena_base(side), arenas[side].take(step.kernel.scratch_bytes)};
    note_use(step.scratch, step.kernel.scratch_bytes);
    arenas[side].give_back(step.scratch.offset, step.kernel.scratch_bytes);
    for (const auto& [buffer, offset] : freed_after[index]) arenas[buffer->side].give_back(offset, buffer->size);
  }
  plan.arena_bytes = arenas[kHost].size();
  plan.device_arena_bytes = arenas[kDevice].size();
}

}  // namespace flatrun::runtime
