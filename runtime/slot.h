#pragma once

#include <map>
#include <memory>
#include <vector>

#include "flatrun/tensor.h"
#include "ops/primitives/constant.h"

namespace flatrun::kernels::gpu {
class Device;
}

namespace flatrun::runtime {

// A TensorArray. Its elements are never written in place, so they may be shared.
using TensorList = std::map<Int, Tensor>;

// A tensor that one stage leaves on the device for another.
struct DeviceTensor {
  Tensor download() const;

  TensorType type;
  std::shared_ptr<void> memory;
  kernels::gpu::Device& device;
};

// What a tensor of the graph holds during a run.
struct Slot {
  Tensor tensor;
  ops::ConstantPtr constant;         // instead of `tensor`, so that it is still a constant to the next stage
  std::shared_ptr<TensorList> list;  // if the tensor is a list's handle
  bool dead = false;                 // it is on a branch that was not taken
  std::shared_ptr<const DeviceTensor> on_device;  // instead of `tensor`

  const TensorType& type() const {
    if (on_device) return on_device->type;
    return constant ? constant->type : tensor.type();
  }
  Tensor value() const {
    if (on_device) return on_device->download();
    return constant ? constant->load() : tensor;
  }
  // For a plan's input, on whichever side it is.
  void* address() const { return on_device ? on_device->memory.get() : const_cast<void*>(tensor.data()); }
};

using Slots = std::vector<Slot>;

}  // namespace flatrun::runtime
