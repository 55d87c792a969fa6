#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "graph/tensor/memory_budget.h"

namespace flatrun::runtime {

// Address space that takes memory only for the pages that are written.
class SparseBlock {
 public:
  // Takes over what is counted for `predecessor`, if there is one.
  SparseBlock(std::size_t size, SparseBlock* predecessor);
  SparseBlock(const SparseBlock&) = delete;
  SparseBlock& operator=(const SparseBlock&) = delete;
  ~SparseBlock();

  std::byte* data() const { return data_; }

  // Counts the pages that so many separate stretches of `size` bytes take, or throws if the budget lacks them.
  void count_use(std::size_t stretches, std::size_t size, const MemoryBudget& memory);

 private:
  std::byte* data_;
  std::size_t size_;
  std::size_t counted_bytes_ = 0;
  std::vector<std::shared_ptr<void>> charges_;
};

// Gives the system the whole pages within this range, whose content is lost.
void discard_pages(std::byte* begin, std::size_t size);

}  // namespace flatrun::runtime
