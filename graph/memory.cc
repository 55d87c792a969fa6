#include "graph/memory.h"

#include <sys/mman.h>

#include <new>

#include "graph/check.h"
#include "graph/shape.h"

namespace flatrun {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

[[noreturn]] void fail_to_allocate(std::size_t size) {
  fail(ErrorKind::kOutOfMemory, "out of memory: cannot allocate {} bytes", size);
}

// Maps the block by itself, so that freeing it returns it to the system, starting on a huge page.
std::shared_ptr<void> map_bytes(std::size_t size) {
  if (size < kHugePage) return allocate_bytes(size);
  const std::size_t length = size + kHugePage;
  void* mapping = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail_to_allocate(size);
  void* start = mapping;
  std::size_t room = length;
  std::align(kHugePage, size, start, room);
  madvise(start, size / kHugePage * kHugePage, MADV_HUGEPAGE);  // only advice, so failure is harmless
  return {start, [mapping, length](void*) { munmap(mapping, length); }};
}

}  // namespace

std::shared_ptr<void> allocate_bytes(std::size_t size) {
  void* data = operator new(size, std::align_val_t{kAlignment}, std::nothrow);
  if (data == nullptr) fail_to_allocate(size);
  return {data, [](void* block) { operator delete(block, std::align_val_t{kAlignment}); }};
}

std::shared_ptr<void> MemoryBudget::allocate(std::size_t size) const { return charge(size, allocate_bytes); }

std::shared_ptr<void> MemoryBudget::allocate_lasting(std::size_t size) const { return charge(size, map_bytes); }

Tensor MemoryBudget::tensor(const TensorType& type) const {
  if (limit_ == 0 || type.dtype == DType::kString) return {type.dtype, type.shape};
  const std::shared_ptr<void> block = allocate(byte_size(type));
  return Tensor::borrow(type.dtype, type.shape, block.get(), block);
}

std::shared_ptr<void> MemoryBudget::charge(std::size_t size, const Allocator& allocator) const {
  if (limit_ == 0) return allocator(size);
  std::size_t used = used_->load();
  do {
    if (size > limit_ - used) {
      fail(ErrorKind::kOutOfMemory, "the memory limit of {} bytes is too low: {} are in use and {} more are needed",
           limit_, used, size);
    }
  } while (!used_->compare_exchange_weak(used, used + size));
  std::shared_ptr<void> refund(nullptr, [total = used_, size](void*) { *total -= size; });
  std::shared_ptr<void> block = allocator(size);
  return {block.get(), [block, refund](void*) mutable {
            // Now, not when the last weak pointer goes.
            block.reset();
            refund.reset();
          }};
}

}  // namespace flatrun
