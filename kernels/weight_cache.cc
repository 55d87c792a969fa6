#include "kernels/weight_cache.h"

#include <utility>

#include "graph/base/interruption.h"
#include "graph/base/slab.h"

namespace flatrun::kernels {
namespace {

thread_local WeightCache::Receipt* open_receipt = nullptr;
thread_local const Turn* turn_taken = nullptr;

// Making one form may need another, so a thread that has the turn does not wait for it.
class Making {
 public:
  explicit Making(Turn& turn) : lock_(turn, std::defer_lock), outer_(turn_taken) {
    if (outer_ != &turn) lock_.lock();
    turn_taken = &turn;
  }
  Making(const Making&) = delete;
  Making& operator=(const Making&) = delete;
  ~Making() { turn_taken = outer_; }

 private:
  std::unique_lock<Turn> lock_;
  const Turn* outer_;
};

}  // namespace

WeightCache::Receipt::Receipt() : outer_(std::exchange(open_receipt, this)) {}

WeightCache::Receipt::~Receipt() { open_receipt = outer_; }

WeightCache::Block WeightCache::plain(const ops::Constant& constant) {
  const auto load = [&] {
    const auto holder = std::make_shared<const Tensor>(constant.load());
    return Block(holder, holder->data());
  };
  // A small one is held already, so looking it up would cost more than it saves.
  if (element_count(constant.type.shape) <= ops::kSmallConstant) return load();
  return find_or_make(constant.digest, byte_size(constant.type), load);
}

WeightCache::Block WeightCache::packed(const ops::Constant& constant, const ops::Digest& layout, std::size_t size,
                                       const std::function<void(const Tensor&, void*)>& pack) {
  return find_or_make(ops::digest_of(constant.digest, layout), size, [&] {
    const std::shared_ptr<void> block = budget_.charge(size, allocate_in_slab);
    pack(constant.load(), block.get());
    return Block(block);
  });
}

WeightCache::Block WeightCache::find_or_make(const ops::Digest& key, std::size_t size,
                                             const std::function<Block()>& make) {
  Block block = find(key);
  if (!block) {
    check_interruption();
    const Making turn(making_);
    block = find(key);
    if (!block) add(key, block = make());
  }
  if (open_receipt != nullptr) open_receipt->sizes[block.get()] = size;
  return block;
}

WeightCache::Block WeightCache::find(const ops::Digest& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = blocks_.find(key);
  return found == blocks_.end() ? nullptr : found->second.lock();
}

void WeightCache::add(const ops::Digest& key, const Block& block) {
  const std::scoped_lock lock(mutex_);
  if (blocks_.size() >= sweep_at_) {
    std::erase_if(blocks_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * blocks_.size() + 64;
  }
  blocks_[key] = block;
}

}  // namespace flatrun::kernels
