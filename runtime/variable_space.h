#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "flatrun/model.h"
#include "runtime/device_space.h"
#include "runtime/plan.h"
#include "runtime/schedule.h"
#include "runtime/slot.h"

namespace flatrun::runtime {

// A run's options, which must outlive it, and the time at which it began.
class RunControl {
 public:
  explicit RunControl(const RunOptions& options);

  // Throws if the run has passed its timeout or was cancelled.
  void check_wanted() const;
  std::vector<StepProfile>* profile() const { return options_.profile; }
  // Only for a run with a timeout or a profile.
  std::chrono::duration<double, std::milli> elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  const RunOptions& options_;
  std::chrono::steady_clock::time_point start_;
};

// The values of one run: the tensors that pass between stages, and the arena for everything inside a stage.
// It is reused from run to run, by one thread at a time.
class VariableSpace {
 public:
  explicit VariableSpace(const Machine& machine) : machine_(machine) {}

  // Makes the schedule's stored values visible. They stay until another schedule is prepared for.
  void prepare(const Schedule& schedule, std::uint64_t identity);

  const Slot& operator[](graph::TensorId tensor) const { return slots_[tensor]; }
  const Slots& slots() const { return slots_; }
  // Does nothing for kNone.
  void set(graph::TensorId tensor, Slot slot);
  // Lets go of what `set` gave the tensor, or all tensors.
  void release(graph::TensorId tensor);
  void release_all();

  const MemoryBudget& memory() const { return machine_.memory; }

  // Made on first use, on a machine that has a device.
  DeviceSpace& device();

  // `data` has the address of each of the plan's inputs, then of each output.
  void execute(const Plan& plan, std::span<void* const> data, const RunControl& control);

 private:
  void execute_with_device(const Plan& plan, const RunControl& control);
  void run_watched(const Step& step, const RunControl& control);
  void run_step(const Step& step);

  const Machine& machine_;
  std::uint64_t prepared_for_ = 0;
  Slots slots_;
  TensorIds filled_;
  std::vector<bool> is_filled_;
  std::shared_ptr<void> arena_;
  std::size_t arena_bytes_ = 0;
  std::vector<std::uintptr_t> bases_;
  std::vector<void*> operands_;
  std::unique_ptr<DeviceSpace> device_;
};

}  // namespace flatrun::runtime
