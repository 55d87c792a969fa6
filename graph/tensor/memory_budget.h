#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "flatrun/tensor.h"
#include "graph/base/memory.h"

namespace flatrun {

// Counts the bytes that one model holds, and refuses to go past its limit. Memory may outlive its budget.
class MemoryBudget {
 public:
  // 0 is no limit.
  explicit MemoryBudget(std::size_t limit = 0);

  // Before an allocation is refused, `free_some` is called until there is room, or it returns false because it has
  // nothing left to free. Copies of a budget share it. Set it before the first allocation.
  void reclaim_with(std::function<bool()> free_some) const;

  std::shared_ptr<void> allocate(std::size_t size) const;

  // For weights and arenas, which are read often enough to repay huge pages.
  std::shared_ptr<void> allocate_lasting(std::size_t size) const;

  Tensor tensor(const TensorType& type) const;

  // The same elements, for keeping in a collection that can grow. Keeping them is counted, and so is a string's text.
  Tensor kept(const Tensor& tensor) const;

  // Throws unless this many more tensors could be kept.
  void require_room_to_keep(std::size_t count) const;

  // Counts memory of any other kind.
  std::shared_ptr<void> charge(std::size_t size, const Allocator& allocator) const;

 private:
  struct Account;

  std::shared_ptr<Account> account_;
};

}  // namespace flatrun
