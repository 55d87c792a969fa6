#pragma once

#include "kernels/gpu/call.h"
#include "kernels/strided_copy.h"
#include "kernels/weight_cache.h"

namespace flatrun::kernels::gpu {

// An input in the order and dtype that a routine wants. A constant is adapted once; anything else on each run, into
// the kernel's scratch, unless it is right as it is.
class AdaptedInput {
 public:
  // A dense array of `shape`, read from the input with `strides`.
  AdaptedInput(const Request& request, int input, const Shape& shape, const Ints& strides, DType dtype, Kernel& kernel);

  // The input with zeros around it.
  AdaptedInput(const Request& request, int input, const ops::Pad& pad, DType dtype, Kernel& kernel);

  // Queues what adapting there is, and returns the address.
  const void* operator()(const Context& context) const;

 private:
  void copy_to_scratch(DType from, const TensorType& type, const PlacedCopy& copy, Kernel& kernel);

  int input_;
  WeightCache::Block constant_;
  std::optional<std::size_t> scratch_at_;
  Call clear_;
  Call copy_;
};

// What the operands of a product are stored as, and whether their significands may be cut short.
DType operand_dtype(const Request& request);
bool allows_tf32(const Request& request);

}  // namespace flatrun::kernels::gpu
