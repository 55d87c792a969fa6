#include "kernels/weight_cache.h"

#include "graph/slab.h"

namespace flatrun::kernels {

WeightCache::Block WeightCache::plain(const ops::Constant& constant) {
  const auto load = [&] {
    const auto holder = std::make_shared<const Tensor>(constant.load());
    return Block(holder, holder->data());
  };
  // A small one is held already, so looking it up would cost more than it saves.
  return element_count(constant.type.shape) <= ops::kSmallConstant ? load() : find_or_make(constant.digest, load);
}

WeightCache::Block WeightCache::packed(const ops::Constant& constant, const ops::Digest& layout, std::size_t size,
                                       const std::function<void(const Tensor&, void*)>& pack) {
  return find_or_make(ops::digest_of(constant.digest, layout), [&] {
    const std::shared_ptr<void> block = budget_.charge(size, allocate_in_slab);
    pack(constant.load(), block.get());
    return Block(block);
  });
}

WeightCache::Block WeightCache::find_or_make(const ops::Digest& key, const std::function<Block()>& make) {
  // Held while making, so that two threads that plan at once do not both pack a weight.
  const std::scoped_lock lock(mutex_);
  if (blocks_.size() >= sweep_at_) {
    std::erase_if(blocks_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * blocks_.size() + 64;
  }
  std::weak_ptr<const void>& entry = blocks_[key];
  Block block = entry.lock();
  if (!block) entry = block = make();
  return block;
}

}  // namespace flatrun::kernels
