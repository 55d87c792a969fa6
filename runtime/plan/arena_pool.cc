#include "runtime/plan/arena_pool.h"

namespace flatrun::runtime {

void ArenaPool::keep(const void* owner, std::shared_ptr<void> block) {
  const std::scoped_lock lock(mutex_);
  blocks_[owner].swap(block);
}

void ArenaPool::drop(const void* owner) {
  const std::scoped_lock lock(mutex_);
  blocks_.erase(owner);
}

bool ArenaPool::free_unused() {
  const std::scoped_lock lock(mutex_);
  return std::erase_if(blocks_, [](const auto& entry) { return entry.second.use_count() == 1; }) > 0;
}

}  // namespace flatrun::runtime
