#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>

#include "graph/base/memory.h"

namespace flatrun::runtime {

// Hands out offsets into a block that is allocated later. Best fit, so a buffer tends to land on one that was just
// freed and is still in cache.
class ArenaLayout {
 public:
  explicit ArenaLayout(std::size_t alignment = kAlignment) : alignment_(alignment) {}

  std::size_t take(std::size_t size);
  void give_back(std::size_t offset, std::size_t size);

  // How large the block must be.
  std::size_t size() const { return size_; }

 private:
  void add_gap(std::size_t offset, std::size_t size);
  void remove_gap(std::size_t offset);

  std::size_t alignment_;
  std::map<std::size_t, std::size_t> gaps_;                // offset to size
  std::set<std::pair<std::size_t, std::size_t>> by_size_;  // size and offset
  std::size_t size_ = 0;
};

}  // namespace flatrun::runtime
