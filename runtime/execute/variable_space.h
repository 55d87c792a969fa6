#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/execute/device_space.h"
#include "runtime/execute/run_control.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/slot.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime {

// The values of one run: the tensors that pass between stages, and the arena for everything inside a stage.
// It is reused from run to run, by one thread at a time.
class VariableSpace {
 public:
  explicit VariableSpace(const Backend& backend) : backend_(backend) {}
  VariableSpace(const VariableSpace&) = delete;
  VariableSpace& operator=(const VariableSpace&) = delete;
  ~VariableSpace() { backend_.arenas->drop(this); }

  // Makes the schedule's stored values visible. They stay until another schedule is prepared for.
  void prepare(const Schedule& schedule, std::uint64_t id);

  const Slot& operator[](graph::TensorId tensor) const { return slots_[tensor]; }
  const Slots& slots() const { return slots_; }
  // Does nothing for kNone.
  void set(graph::TensorId tensor, Slot slot);
  // Lets go of what `set` gave the tensor, or all tensors.
  void release(graph::TensorId tensor);
  void release_all();

  const MemoryBudget& memory() const { return backend_.memory; }

  // Made on first use, on a backend that has a device.
  DeviceSpace& device();

  // `data` has the address of each of the plan's inputs, then of each output.
  void execute(const Plan& plan, std::span<void* const> data, const RunControl& control,
               const kernels::Growth& growth = {});

 private:
  std::shared_ptr<void> arena_for(const Plan& plan);
  void execute_with_device(const Plan& plan, const RunControl& control);
  void run_watched(const Step& step, const RunControl& control);
  void run_step(const Step& step);

  const Backend& backend_;
  std::uint64_t prepared_for_ = 0;
  Slots slots_;
  TensorIds filled_;
  std::vector<bool> is_filled_;
  std::weak_ptr<void> arena_;  // the backend keeps it, and takes it back if memory is short
  std::size_t arena_bytes_ = 0;
  std::vector<std::uintptr_t> bases_;
  std::vector<void*> operands_;
  kernels::Growth growth_;
  std::unique_ptr<DeviceSpace> device_;
};

}  // namespace flatrun::runtime
