#include "graph/base/slab.h"

#include <sys/mman.h>

#include <cstring>

#include "graph/base/memory.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

bool holds_only(const std::shared_ptr<void>& block, std::size_t size, int byte) {
  const std::vector<char> expected(size, static_cast<char>(byte));
  return std::memcmp(block.get(), expected.data(), size) == 0;
}

enum class Page : std::uint8_t { kUnmapped, kAbsent, kResident };

Page page_at(void* address) {
  unsigned char state = 0;
  if (mincore(address, 1, &state) != 0) return Page::kUnmapped;
  return (state & 1) != 0 ? Page::kResident : Page::kAbsent;
}

}  // namespace

TEST_CASE("blocks of any size are aligned and stay intact, across slabs and as their neighbours go") {
  std::vector<std::size_t> sizes{0, 100, 40'001, 17 * kMiB, 70'003};
  sizes.insert(sizes.end(), 9, 9 * kMiB + 1);
  std::vector<std::shared_ptr<void>> blocks;
  for (const std::size_t size : sizes) {
    const std::shared_ptr<void>& block = blocks.emplace_back(allocate_in_slab(size));
    CHECK(reinterpret_cast<std::uintptr_t>(block.get()) % kAlignment == 0);
    std::memset(block.get(), static_cast<int>(blocks.size()), size);
  }
  for (std::size_t i = 0; i < blocks.size(); i += 2) blocks[i].reset();
  for (std::size_t i = 1; i < blocks.size(); i += 2) CHECK(holds_only(blocks[i], sizes[i], static_cast<int>(i + 1)));
}

TEST_CASE("a freed block leaves memory at once, and a slab goes with its last block") {
  std::shared_ptr<void> first = allocate_in_slab(kMiB);
  std::shared_ptr<void> second = allocate_in_slab(kMiB);
  const std::weak_ptr<void> watcher = first;  // as the weight cache keeps
  void* address = first.get();
  CHECK(second.get() == static_cast<std::byte*>(address) + kMiB);
  std::memset(address, 1, kMiB);
  CHECK(page_at(address) == Page::kResident);
  first.reset();
  CHECK(page_at(address) == Page::kAbsent);
  second.reset();
  CHECK(page_at(address) == Page::kUnmapped);
}

}  // namespace flatrun::test
