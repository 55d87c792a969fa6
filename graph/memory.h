#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include "flatrun/tensor.h"

namespace flatrun {

// A cache line, and the widest vector.
inline constexpr std::size_t kAlignment = 64;

// Aligned and uninitialised. Failure is an Error that says how much was asked for.
std::shared_ptr<void> allocate_bytes(std::size_t size);

// Counts the bytes that one model holds, and refuses to go past its limit. Memory may outlive its budget.
class MemoryBudget {
 public:
  // 0 is no limit.
  explicit MemoryBudget(std::size_t limit = 0) : limit_(limit) {}

  std::shared_ptr<void> allocate(std::size_t size) const;

  // For weights and arenas, which are read often enough to repay huge pages.
  std::shared_ptr<void> allocate_lasting(std::size_t size) const;

  Tensor tensor(const TensorType& type) const;

  // Counts memory of any other kind.
  using Allocator = std::function<std::shared_ptr<void>(std::size_t)>;
  std::shared_ptr<void> charge(std::size_t size, const Allocator& allocator) const;

 private:
  std::size_t limit_;
  std::shared_ptr<std::atomic<std::size_t>> used_ = std::make_shared<std::atomic<std::size_t>>(0);
};

}  // namespace flatrun
