#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "flatrun/tensor.h"
#include "graph/base/check.h"
#include "ops/primitives/constant.h"

namespace flatrun::kernels::gpu {
class Device;
}

namespace flatrun::runtime {

// A TensorArray. Its elements are never written in place, so they may be shared.
using TensorList = std::map<Int, Tensor>;

// An ONNX sequence, which is a value. It shares its storage with the sequences that it was appended to, each of which
// sees only its own length, so that appending in a loop copies nothing.
class Sequence {
 public:
  Sequence() = default;
  explicit Sequence(std::vector<Tensor> elements)
      : storage_(std::make_shared<std::vector<Tensor>>(std::move(elements))), size_(storage_->size()) {}

  // Valid until the next call of appended().
  std::span<const Tensor> elements() const { return {storage_ ? storage_->data() : nullptr, size_}; }

  Sequence appended(Tensor element) const {
    const bool has_room = storage_ && storage_->size() == size_;
    Sequence longer = has_room ? *this : Sequence(std::vector(elements().begin(), elements().end()));
    longer.storage_->push_back(std::move(element));
    ++longer.size_;
    return longer;
  }

 private:
  std::shared_ptr<std::vector<Tensor>> storage_;
  std::size_t size_ = 0;
};

// An ONNX optional that has an element is just that element.
enum class Holds : std::uint8_t { kTensor, kSequence, kNothing };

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
  Holds holds = Holds::kTensor;
  Sequence sequence;

  void require_tensor() const {
    require(holds == Holds::kTensor, "expected a tensor, found {}",
            holds == Holds::kSequence ? "a sequence" : "an empty optional");
  }
  const TensorType& type() const {
    if (on_device) return on_device->type;
    return constant ? constant->type : tensor.type();
  }
  Tensor value() const {
    require_tensor();
    if (on_device) return on_device->download();
    return constant ? constant->load() : tensor;
  }
  // For a plan's input, on whichever side it is.
  void* address() const { return on_device ? on_device->memory.get() : const_cast<void*>(tensor.data()); }
};

using Slots = std::vector<Slot>;

}  // namespace flatrun::runtime
