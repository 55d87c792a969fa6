#include "graph/tensor/memory_budget.h"

#include "graph/base/check.h"
#include "graph/tensor/shape.h"

namespace flatrun {
namespace {

// A small tensor is mostly its shape, its owners and their padding, and a loop can keep millions.
constexpr std::size_t kBookkeeping = 384;

}  // namespace

struct MemoryBudget::Account {
  std::size_t limit;
  std::shared_ptr<std::atomic<std::size_t>> used = std::make_shared<std::atomic<std::size_t>>(0);
  std::function<bool()> free_some = [] { return false; };
};

MemoryBudget::MemoryBudget(std::size_t limit) : account_(std::make_shared<Account>(limit)) {}

void MemoryBudget::reclaim_with(std::function<bool()> free_some) const { account_->free_some = std::move(free_some); }

std::shared_ptr<void> MemoryBudget::allocate(std::size_t size) const { return charge(size, allocate_bytes); }

std::shared_ptr<void> MemoryBudget::allocate_lasting(std::size_t size) const {
  return charge(size, allocate_lasting_bytes);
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
