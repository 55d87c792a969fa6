#include "runtime/execute/variable_space.h"

#include "graph/base/check.h"

namespace flatrun::runtime {
namespace {

// Half the work of assigning an empty one, which a tiny model notices.
void empty(Slot& slot) {
  std::destroy_at(&slot);
  std::construct_at(&slot);
}

}  // namespace

void VariableSpace::prepare(const Schedule& schedule, std::uint64_t id) {
  if (prepared_for_ == id) return;
  prepared_for_ = 0;
  slots_.assign(schedule.tensor_count(), {});
  is_filled_.assign(schedule.tensor_count(), false);
  for (const graph::TensorId leaf : schedule.leaves) slots_[leaf].constant = schedule.stored[leaf];
  prepared_for_ = id;
}

void VariableSpace::set(graph::TensorId tensor, Slot slot) {
  if (tensor == graph::kNone) return;
  if (!is_filled_[tensor]) filled_.push_back(tensor);
  is_filled_[tensor] = true;
  slots_[tensor] = std::move(slot);
}

void VariableSpace::release(graph::TensorId tensor) {
  if (is_filled_[tensor]) empty(slots_[tensor]);
}

void VariableSpace::release_all() {
  for (const graph::TensorId tensor : filled_) {
    empty(slots_[tensor]);
    is_filled_[tensor] = false;
  }
  filled_.clear();
}

std::shared_ptr<void> VariableSpace::arena_for(const Plan& plan) {
  if (plan.arena_bytes == 0) return nullptr;
  if (plan.arena_bytes <= arena_bytes_) {
    if (std::shared_ptr<void> kept = arena_.lock()) return kept;
  }
  backend_.arenas->drop(this);
  std::shared_ptr<void> arena = backend_.memory.allocate_lasting(plan.arena_bytes);
  backend_.arenas->keep(this, arena);
  arena_ = arena;
  arena_bytes_ = plan.arena_bytes;
  return arena;
}

void VariableSpace::execute(const Plan& plan, std::span<void* const> data, const RunControl& control,
                            const kernels::Growth& growth) {
  growth_ = growth;
  const std::shared_ptr<void> arena = arena_for(plan);
  bases_.clear();
  for (void* address : data) bases_.push_back(reinterpret_cast<std::uintptr_t>(address));
  bases_.push_back(reinterpret_cast<std::uintptr_t>(arena.get()));
  bases_.push_back(plan.device_arena_bytes == 0 ? 0 : reinterpret_cast<std::uintptr_t>(device().arena_for(plan)));
  bases_.push_back(0);
  if (backend_.accelerator) return execute_with_device(plan, control);
  ArenaGuard guard(arena.get(), arena ? arena_bytes_ : 0);
  for (const Step& step : plan.steps) {
    guard.open_only(step.uses);
    run_watched(step, control);
  }
}

DeviceSpace& VariableSpace::device() {
  if (!device_) device_ = std::make_unique<DeviceSpace>(*backend_.accelerator);
  return *device_;
}

void VariableSpace::execute_with_device(const Plan& plan, const RunControl& control) {
  DeviceSpace& space = device();
  try {
    for (std::size_t begin = 0, end = 0; begin < plan.steps.size(); begin = end) {
      while (end < plan.steps.size() && plan.steps[end].recordable && control.options().profile == nullptr) ++end;
      if (end > begin) {
        control.check_wanted();
        space.launch(plan, begin, [&] {
          for (std::size_t index = begin; index < end; ++index) {
            space.stream().set_step(static_cast<int>(index));
            run_step(plan.steps[index]);
          }
        });
      } else {
        space.stream().set_step(static_cast<int>(end));
        run_watched(plan.steps[end++], control);
        space.throw_fault(plan);
      }
    }
    space.stream().wait();
    space.throw_fault(plan);
    control.check_wanted();
  } catch (...) {
    space.abandon();
    throw;
  }
}

void VariableSpace::run_watched(const Step& step, const RunControl& control) {
  control.check_wanted();
  if (control.options().profile == nullptr) return run_step(step);
  const double start = control.elapsed().count();
  run_step(step);
  if (device_) device_->stream().wait();
  const double end = control.elapsed().count();
  control.options().profile->push_back({step.origin == nullptr ? "" : step.origin->name,
                                        step.origin == nullptr ? "" : step.origin->op_label(), step.kernel.name,
                                        step.resized_result ? step.resized_result->at(growth_.length) : step.result,
                                        end - start, start, step.flops});
}

void VariableSpace::run_step(const Step& step) try {
  const auto resolve = [this](const Address& address) {
    return reinterpret_cast<std::byte*>(bases_[address.base] + address.offset);  // NOLINT(performance-no-int-to-ptr)
  };
  operands_.clear();
  for (const Address& address : step.operands) operands_.push_back(resolve(address));
  const std::span<void* const> operands(operands_);
  step.kernel.run({operands.first(step.input_count), operands.subspan(step.input_count), resolve(step.scratch),
                   *backend_.threads, device_ ? &device_->stream() : nullptr, growth_});
} catch (...) {
  rethrow_in(step.label());
}

}  // namespace flatrun::runtime
