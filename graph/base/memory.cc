#include "graph/base/memory.h"

#include <malloc.h>

#include <atomic>
#include <new>
#include <utility>

#include "graph/base/check.h"
#include "graph/base/fork.h"
#include "graph/base/pages.h"

namespace flatrun {
namespace {

[[noreturn]] void fail_to_allocate(std::size_t size) {
  fail(ErrorKind::kOutOfMemory, "out of memory: cannot allocate {} bytes", size);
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

// The heap's own alignment asks for a little more than it takes, so a block would not fit where its like was freed.
std::shared_ptr<void> allocate_with_slack(std::size_t size) {
  std::size_t room = size + kAlignment;
  void* data = operator new(room, std::nothrow);
  if (data == nullptr) fail_to_allocate(size);
  std::shared_ptr<void> whole(data, [](void* block) { operator delete(block); });
  return {std::move(whole), std::align(kAlignment, size, data, room)};
}

std::shared_ptr<void> allocate_in_pages(std::size_t size) {
  constexpr std::size_t kSmall = std::size_t{128} << 10;
  if (size < kSmall) return allocate_on_heap(size);
  std::shared_ptr<void> block = size < kHugePage ? allocate_with_slack(size) : map_pages(size);
  if (!block) fail_to_allocate(size);
  return block;
}

}  // namespace

std::shared_ptr<void> allocate_bytes(std::size_t size) { return allocate_if_real(size, allocate_on_heap); }

std::shared_ptr<void> allocate_lasting_bytes(std::size_t size) { return allocate_if_real(size, allocate_in_pages); }

void return_freed_memory() { malloc_trim(0); }

std::shared_ptr<void> allocate_within(std::size_t limit, const std::shared_ptr<std::atomic<std::size_t>>& total,
                                      std::size_t size, const Allocator& allocator) {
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

}  // namespace flatrun
