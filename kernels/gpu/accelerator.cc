#include "kernels/gpu/accelerator.h"

#include <algorithm>

#include "kernels/gpu/loader.h"

namespace flatrun::kernels::gpu {

Accelerator::Accelerator(int ordinal, Precision precision, const MemoryBudget& memory)
    : device_(open_cuda_device(ordinal)), precision_(precision), memory_(memory), weights_(memory) {}

std::shared_ptr<void> Accelerator::allocate(std::size_t size) const {
  return memory_.charge(std::max<std::size_t>(size, 1), [&](std::size_t bytes) { return device_->allocate(bytes); });
}

WeightCache::Block Accelerator::resident(const ops::Constant& constant) {
  return resident(constant, {}, [](const Tensor& value) { return value; });
}

WeightCache::Block Accelerator::resident(const ops::Constant& constant, const ops::Digest& form,
                                         const std::function<Tensor(const Tensor&)>& rework) {
  return weights_.find_or_make(ops::digest_of(constant.digest, form), byte_size(constant.type), [&] {
    const Tensor value = rework(constant.load());
    const std::shared_ptr<void> block = allocate(value.byte_size());
    if (value.size() > 0) device_->copy_now(block.get(), value.data(), value.byte_size());
    return WeightCache::Block(block);
  });
}

}  // namespace flatrun::kernels::gpu
