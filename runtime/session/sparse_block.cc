#include "runtime/session/sparse_block.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "graph/base/check.h"
#include "graph/base/integers.h"

namespace flatrun::runtime {
namespace {

std::size_t page_size() { return getpagesize(); }

std::byte* map_sparsely(std::size_t size) {
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) fail(ErrorKind::kOutOfMemory, "out of memory: cannot reserve {} bytes", size);
  madvise(mapping, size, MADV_NOHUGEPAGE);  // one would make the unwritten bytes around a write resident
  return static_cast<std::byte*>(mapping);
}

}  // namespace

SparseBlock::SparseBlock(std::size_t size, SparseBlock* predecessor) : data_(map_sparsely(size)), size_(size) {
  if (predecessor == nullptr) return;
  std::swap(counted_bytes_, predecessor->counted_bytes_);
  std::swap(charges_, predecessor->charges_);
}

SparseBlock::~SparseBlock() { munmap(data_, size_); }

void SparseBlock::count_use(std::size_t stretches, std::size_t size, const MemoryBudget& memory) {
  const std::size_t bytes = std::min(size_, stretches * round_up(size, page_size()));
  if (bytes <= counted_bytes_) return;
  std::shared_ptr<void> charge = memory.charge(bytes - counted_bytes_, [](std::size_t) { return nullptr; });
  if (charge.use_count() > 0) charges_.push_back(std::move(charge));  // without a limit there is none
  counted_bytes_ = bytes;
}

void discard_pages(std::byte* begin, std::size_t size) {
  void* first = begin;
  if (std::align(page_size(), page_size(), first, size) == nullptr) return;
  madvise(first, size / page_size() * page_size(), MADV_DONTNEED);
}

}  // namespace flatrun::runtime
