#include "tests/device/simulator/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "graph/base/check.h"
#include "graph/tensor/shape.h"
#include "kernels/gpu/launch.h"

namespace flatrun::test::simulator {
namespace {

struct Block {
  Space space;
  std::size_t size;
  std::byte* pages;
  std::size_t page_bytes;
};

struct Heap {
  std::recursive_mutex mutex;
  std::map<const std::byte*, Block> blocks;
};

Heap& heap() {
  static auto* const instance = new Heap;
  return *instance;
}

void protect_device_memory(int protection) {
  for (const auto& [start, block] : heap().blocks) {
    if (block.space == Space::kDevice) mprotect(block.pages, block.page_bytes, protection);
  }
}

}  // namespace

std::shared_ptr<void> allocate(Space space, std::size_t size) {
  const char* limit = space == Space::kDevice ? std::getenv("FLATRUN_TEST_DEVICE_MEMORY") : nullptr;
  // The block ends at a page that stays closed.
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t page_bytes = round_up(size, page);
  void* mapping = limit != nullptr && size > std::stoull(limit)
                      ? MAP_FAILED
                      : mmap(nullptr, page_bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail(ErrorKind::kOutOfMemory, "the test device could not allocate {} bytes", size);
  auto* pages = static_cast<std::byte*>(mapping);
  madvise(pages, page_bytes + page, MADV_DONTFORK);
  std::memset(pages, 0xFF, page_bytes);
  mprotect(pages + page_bytes, page, PROT_NONE);
  if (space == Space::kDevice) mprotect(pages, page_bytes, PROT_NONE);

  std::byte* start = pages + page_bytes - round_up(size, kernels::gpu::kDeviceAlignment);
  const std::scoped_lock lock(heap().mutex);
  heap().blocks[start] = {space, size, pages, page_bytes};
  return {start, [pages, length = page_bytes + page](const std::byte* freed) {
            const std::scoped_lock freeing(heap().mutex);
            heap().blocks.erase(freed);
            munmap(pages, length);
          }};
}

bool is_in(Space space, const void* address, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(address);
  const std::scoped_lock lock(heap().mutex);
  const auto after = heap().blocks.upper_bound(first);
  if (after == heap().blocks.begin()) return false;
  const auto& [start, block] = *std::prev(after);
  return block.space == space && static_cast<std::size_t>(first - start) + size <= block.size;
}

void with_access(const std::function<void()>& work) {
  const std::scoped_lock lock(heap().mutex);
  protect_device_memory(PROT_READ | PROT_WRITE);
  const std::shared_ptr<void> closer(nullptr, [](void*) { protect_device_memory(PROT_NONE); });
  work();
}

void expect(bool kept, const char* rule) {
  if (!kept) fail(ErrorKind::kDevice, "the test device expects that {}", std::string_view(rule));
}

}  // namespace flatrun::test::simulator
