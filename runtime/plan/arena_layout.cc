#include "runtime/plan/arena_layout.h"

#include "graph/tensor/shape.h"

namespace flatrun::runtime {

std::size_t ArenaLayout::take(std::size_t size) {
  if (size == 0) return 0;
  size = round_up(size, alignment_);
  if (const auto fit = by_size_.lower_bound({size, 0}); fit != by_size_.end()) {
    const auto [room, offset] = *fit;
    remove_gap(offset);
    if (room > size) add_gap(offset + size, room - size);
    return offset;
  }
  // Grow, starting from the gap at the end if there is one.
  std::size_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    remove_gap(offset);
  }
  size_ = checked_add(static_cast<Int>(offset), static_cast<Int>(size));
  return offset;
}

void ArenaLayout::give_back(std::size_t offset, std::size_t size) {
  if (size == 0) return;
  size = round_up(size, alignment_);
  if (const auto next = gaps_.find(offset + size); next != gaps_.end()) {
    size += next->second;
    remove_gap(next->first);
  }
  if (auto previous = gaps_.lower_bound(offset); previous != gaps_.begin()) {
    const auto [start, length] = *--previous;
    if (start + length == offset) {
      remove_gap(start);
      offset = start;
      size += length;
    }
  }
  add_gap(offset, size);
}

void ArenaLayout::add_gap(std::size_t offset, std::size_t size) {
  gaps_[offset] = size;
  by_size_.emplace(size, offset);
}

void ArenaLayout::remove_gap(std::size_t offset) {
  by_size_.erase({gaps_.at(offset), offset});
  gaps_.erase(offset);
}

}  // namespace flatrun::runtime
