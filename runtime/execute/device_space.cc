#include "runtime/execute/device_space.h"

#include <algorithm>

#include "graph/base/check.h"

namespace flatrun::runtime {

Tensor DeviceTensor::download() const {
  Tensor tensor(type.dtype, type.shape);
  device.copy_now(tensor.data(), memory.get(), tensor.byte_size());
  return tensor;
}

void* DeviceSpace::arena_for(const Plan& plan) {
  if (plan.device_arena_bytes > arena_.size) {
    recordings_.clear();  // they hold addresses in the old one
    arena_ = {};
    arena_ = {plan.device_arena_bytes, accelerator_.allocate(plan.device_arena_bytes)};
  }
  return arena_.memory.get();
}

std::shared_ptr<const DeviceTensor> DeviceSpace::tensor(const TensorType& type) {
  const std::size_t size = byte_size(type);
  const auto is_free = [](const Block& block) { return block.memory.use_count() == 1; };
  auto found = std::ranges::find_if(blocks_, [&](const Block& block) { return block.size == size && is_free(block); });
  if (found == blocks_.end()) {
    constexpr std::ptrdiff_t kMostSpare = 32;
    if (std::ranges::count_if(blocks_, is_free) > kMostSpare) std::erase_if(blocks_, is_free);
    found = blocks_.insert(blocks_.end(), {size, accelerator_.allocate(size)});
  }
  return std::make_shared<DeviceTensor>(type, found->memory, accelerator_.device());
}

void DeviceSpace::launch(const Plan& plan, std::size_t first, const std::function<void()>& steps) {
  auto recordings = recordings_.find([&](const Recordings& entry) { return entry.plan == plan.id; });
  if (!recordings) recordings_.add(recordings = std::make_shared<Recordings>(plan.id));
  const auto found = recordings->replays.find(first);
  if (found == recordings->replays.end()) {
    steps();
    recordings->replays[first];
    return;
  }
  auto& replay = found->second;
  kernels::gpu::Queue& queue = stream_.queue();
  if (!replay) replay = queue.record(steps);
  (*replay ? *replay : steps)();
}

void DeviceSpace::throw_fault(const Plan& plan) {
  const std::optional<kernels::gpu::Fault> fault = stream_.take_fault();
  if (!fault) return;
  try {
    if (fault->kind == kernels::gpu::Fault::kIndex) kernels::fail_on_index(fault->index, fault->extent);
    kernels::fail_on_division();
  } catch (...) {
    rethrow_in(plan.steps.at(fault->step).label());
  }
}

void DeviceSpace::abandon() noexcept try {
  stream_.wait();
  stream_.take_fault();
} catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is on its way to the caller
}

}  // namespace flatrun::runtime
