#pragma once

#include <functional>
#include <map>
#include <memory>

#include "graph/base/fork.h"
#include "graph/tensor/memory_budget.h"
#include "ops/primitives/constant.h"

namespace flatrun::kernels {

// A model's constants in the forms that its kernels read. Each form exists once, however many plans and threads use
// it, and lives for as long as a plan does.
class WeightCache {
 public:
  using Block = std::shared_ptr<const void>;

  // Lists the forms that this thread gets from any cache while it exists, which are what a plan keeps alive.
  class Receipt {
   public:
    Receipt();
    Receipt(const Receipt&) = delete;
    Receipt& operator=(const Receipt&) = delete;
    ~Receipt();

    std::map<const void*, std::size_t> sizes;  // by address

   private:
    Receipt* outer_;
  };

  explicit WeightCache(MemoryBudget budget) : budget_(std::move(budget)) {}

  // The elements in row-major order.
  Block plain(const ops::Constant& constant);

  // `size` bytes that `pack` fills from the constant's value. `layout` must identify what `pack` does.
  Block packed(const ops::Constant& constant, const ops::Digest& layout, std::size_t size,
               const std::function<void(const Tensor& value, void* packed)>& pack);

  // A form of any other kind, which takes about `size` bytes.
  Block find_or_make(const ops::Digest& key, std::size_t size, const std::function<Block()>& make);

 private:
  Block find(const ops::Digest& key);
  void add(const ops::Digest& key, const Block& block);

  MemoryBudget budget_;
  Turn making_;  // so that two threads that plan at once do not both pack a weight
  ForkSafeMutex mutex_;
  std::map<ops::Digest, std::weak_ptr<const void>> blocks_;
  std::size_t sweep_at_ = 0;
};

}  // namespace flatrun::kernels
