#pragma once

#include <functional>
#include <memory>

#include "flatrun/precision.h"
#include "kernels/gpu/device.h"
#include "kernels/weight_cache.h"

namespace flatrun::kernels::gpu {

// A device as one model uses it.
class Accelerator {
 public:
  // Loads the CUDA back end, and throws if it or the device is not there.
  Accelerator(int ordinal, Precision precision, const MemoryBudget& memory);

  Device& device() const { return *device_; }
  Precision precision() const { return precision_; }

  // Counts against the model's memory limit.
  std::shared_ptr<void> allocate(std::size_t size) const;

  // A constant on the device. It is uploaded once, for all plans and threads.
  WeightCache::Block resident(const ops::Constant& constant);
  // The same for what `rework` makes of it, which `form` must identify.
  WeightCache::Block resident(const ops::Constant& constant, const ops::Digest& form,
                              const std::function<Tensor(const Tensor&)>& rework);

 private:
  std::unique_ptr<Device> device_;
  Precision precision_;
  MemoryBudget memory_;
  WeightCache weights_;
};

}  // namespace flatrun::kernels::gpu
