#include "graph/memory.h"

#include <malloc.h>

#include <atomic>
#include <new>

#include "graph/check.h"
#include "graph/fork.h"
#include "graph/pages.h"
#include "graph/shape.h"

namespace flatrun {
namespace {

// A small tensor is mostly its shape, its owners and their padding, and a loop can keep millions.
constexpr std::size_t kBookkeeping = 384;

[[noreturn]] void fail_to_allocate(std::size_t size) {
  fail(ErrorKind::kOutOfMemory, "out of memory: cannot allocate {} bytes", size);
}

// Counts a block for as long as it lives. Empty if it would pass the limit.
std::shared_ptr<void> allocate_within(std::size_t limit, const std::shared_ptr<std::atomic<std::size_t>>& total,
                                      std::size_t size, const MemoryBudget::Allocator& allocator) {
  std::size_t used = total->load();
  do {
    if (size > limit - used) return nullptr;
  } while (!total->compare_exchange_weak(used, used + size));
  std::shared_ptr<void> refund(nullptr, [total, size](void*) { *total -= size; });
  std::shared_ptr<void> block = allocator(size);
  return {block.get(), [block, refund](void*) mutable {
            // Now, not when the last weak pointer goes.
            block.reset();
            refund.reset();
          }};
}

std::size_t process_limit() {
  const ForkGuard guard;
  static const std::size_t limit = usable_memory();
  return limit;
}

// Linux grants more than it has, and kills the process that uses it. So large blocks are counted, across all models.
std::shared_ptr<void> allocate_if_real(std::size_t size, std::shared_ptr<void> (*allocator)(std::size_t)) {
  if (size < kHugePage) return allocator(size);
  const std::size_t limit = process_limit();
  static std::atomic<std::size_t> total = 0;
  std::shared_ptr<void> block = allocate_within(limit, {std::shared_ptr<void>(), &total}, size, allocator);
  if (!block) {
    fail(ErrorKind::kOutOfMemory, "out of memory: {} bytes are needed, {} are in use, and this process can have {}",
         size, total.load(), limit);
  }
  return block;
}

std::shared_ptr<void> allocate_on_heap(std::size_t size) {
  void* data = operator new(size, std::align_val_t{kAlignment}, std::nothrow);
  if (data == nullptr) fail_to_allocate(size);
  return {data, [](void* block) { operator delete(block, std::align_val_t{kAlignment}); }};
}

std::shared_ptr<void> allocate_in_pages(std::size_t size) {
  std::shared_ptr<void> block = size < kHugePage ? allocate_on_heap(size) : map_pages(size);
  if (!block) fail_to_allocate(size);
  return block;
}

}  // namespace

std::shared_ptr<void> allocate_bytes(std::size_t size) { return allocate_if_real(size, allocate_on_heap); }

void return_freed_memory() { malloc_trim(0); }

struct MemoryBudget::Account {
  std::size_t limit;
  std::shared_ptr<std::atomic<std::size_t>> used = std::make_shared<std::atomic<std::size_t>>(0);
  std::function<bool()> free_some = [] { return false; };
};

MemoryBudget::MemoryBudget(std::size_t limit) : account_(std::make_shared<Account>(limit)) {}

void MemoryBudget::reclaim_with(std::function<bool()> free_some) const { account_->free_some = std::move(free_some); }

std::shared_ptr<void> MemoryBudget::allocate(std::size_t size) const { return charge(size, allocate_bytes); }

std::shared_ptr<void> MemoryBudget::allocate_lasting(std::size_t size) const {
  return charge(size, [](std::size_t bytes) { return allocate_if_real(bytes, allocate_in_pages); });
}

Tensor MemoryBudget::tensor(const TensorType& type) const {
  if (account_->limit == 0) return {type.dtype, type.shape};
  const std::shared_ptr<void> block = charge(byte_size(type) + kBookkeeping, [&](std::size_t) {
    if (type.dtype != DType::kString) return allocate_bytes(byte_size(type));
    const auto strings = std::make_shared<Tensor>(type.dtype, type.shape);
    return std::shared_ptr<void>(strings, strings->data());
  });
  return Tensor::borrow(type.dtype, type.shape, block.get(), block);
}

Tensor MemoryBudget::kept(const Tensor& tensor) const {
  if (account_->limit == 0) return tensor;
  std::size_t size = kBookkeeping;
  if (tensor.dtype() == DType::kString) {
    for (const std::string& string : tensor.values<std::string>()) size += string.size();
  }
  auto owner = std::make_shared<Tensor>(tensor);
  return Tensor::borrow(tensor.dtype(), tensor.shape(), owner->data(),
                        charge(size, [&](std::size_t) { return owner; }));
}

void MemoryBudget::require_room_to_keep(std::size_t count) const {
  charge(checked_multiply(static_cast<Int>(count), kBookkeeping), [](std::size_t) { return nullptr; });
}

std::shared_ptr<void> MemoryBudget::charge(std::size_t size, const Allocator& allocator) const {
  const auto& [limit, used, free_some] = *account_;
  if (limit == 0) return allocator(size);
  for (;;) {
    if (std::shared_ptr<void> block = allocate_within(limit, used, size, allocator); block.use_count() > 0)
      return block;
    if (size <= limit && free_some()) continue;
    fail(ErrorKind::kOutOfMemory, "the memory limit of {} bytes is too low: {} are in use and {} more are needed",
         limit, used->load(), size);
  }
}

}  // namespace flatrun
