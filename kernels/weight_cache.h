#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "graph/memory.h"
#include "ops/primitives/constant.h"

namespace flatrun::kernels {

// A model's constants in the forms that its kernels read. Each form exists once, however many plans and threads use
// it, and lives for as long as a plan does.
class WeightCache {
 public:
  using Block = std::shared_ptr<const void>;

  explicit WeightCache(MemoryBudget budget) : budget_(std::move(budget)) {}

  // The elements in row-major order.
  Block plain(const ops::Constant& constant);

  // `size` bytes that `pack` fills from the constant's value. `layout` must identify what `pack` does.
  Block packed(const ops::Constant& constant, const ops::Digest& layout, std::size_t size,
               const std::function<void(const Tensor& value, void* packed)>& pack);

  // A form of any other kind.
  Block find_or_make(const ops::Digest& key, const std::function<Block()>& make);

 private:
  MemoryBudget budget_;
  std::mutex mutex_;
  std::map<ops::Digest, std::weak_ptr<const void>> blocks_;
  std::size_t sweep_at_ = 0;
};

}  // namespace flatrun::kernels
