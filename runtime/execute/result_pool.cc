#include "runtime/execute/result_pool.h"

#include <algorithm>
#include <bit>
#include <list>

#include "graph/base/fork.h"
#include "graph/tensor/shape.h"

namespace flatrun::runtime {
namespace {

struct Block {
  std::size_t size;
  std::shared_ptr<void> memory;
};

using BlockList = std::list<Block>;  // moving a block between two allocates nothing

// At most a quarter more, so one block serves many runs.
std::size_t size_class(std::size_t size) { return round_up(size, std::bit_floor(size) / 4); }

}  // namespace

// It keeps no more free bytes than are lent. That is enough for a caller who drops one run's results after the next
// run, and one who drops them all gets the memory back.
class ResultPool::Blocks {
 public:
  BlockList take(std::size_t size, const MemoryBudget& memory) {
    BlockList taken = take_free(size);
    if (taken.empty()) taken.emplace_back(size, memory.allocate(size));
    const std::scoped_lock lock(mutex_);
    lent_bytes_ += size;
    return taken;
  }

  void give_back(BlockList& taken) noexcept {
    BlockList surplus;  // freed after the lock is released
    const std::scoped_lock lock(mutex_);
    lent_bytes_ -= taken.front().size;
    free_bytes_ += taken.front().size;
    free_.splice(free_.begin(), taken);
    while (free_bytes_ > lent_bytes_) move(std::prev(free_.end()), surplus);
  }

 private:
  // If none has that size, the results have outgrown the free blocks, which then go.
  BlockList take_free(std::size_t size) {
    BlockList taken;
    BlockList outgrown;
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(free_, size, &Block::size);
    if (found != free_.end()) move(found, taken);
    while (taken.empty() && !free_.empty()) move(free_.begin(), outgrown);
    return taken;
  }

  void move(BlockList::iterator block, BlockList& to) {
    free_bytes_ -= block->size;
    to.splice(to.end(), free_, block);
  }

  ForkSafeMutex mutex_;
  BlockList free_;  // the latest first
  std::size_t free_bytes_ = 0;
  std::size_t lent_bytes_ = 0;
};

ResultPool::ResultPool() : blocks_(std::make_shared<Blocks>()) {}

Tensor ResultPool::tensor(const TensorType& type, const MemoryBudget& memory) {
  constexpr std::size_t kLeastSize = std::size_t{16} << 10;
  if (type.dtype == DType::kString || byte_size(type) < kLeastSize) return memory.tensor(type);
  BlockList taken = blocks_->take(size_class(byte_size(type)), memory);
  void* data = taken.front().memory.get();
  std::shared_ptr<void> owner(data, [taken = std::move(taken), pool = std::weak_ptr(blocks_)](void*) mutable {
    if (const std::shared_ptr<Blocks> blocks = pool.lock()) blocks->give_back(taken);
  });
  return Tensor::borrow(type.dtype, type.shape, data, std::move(owner));
}

}  // namespace flatrun::runtime
