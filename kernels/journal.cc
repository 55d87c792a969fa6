#include "kernels/journal.h"

#include <cstring>
#include <ranges>

namespace flatrun::kernels {

void Journal::save(void* address, std::size_t size) {
  if (size == 0) return;
  const std::size_t offset = bytes_.size();
  const auto* first = static_cast<const std::byte*>(address);
  bytes_.insert(bytes_.end(), first, first + size);
  entries_.push_back({address, offset, size});
}

void Journal::undo() noexcept {
  for (const auto& [address, offset, size] : std::views::reverse(entries_)) std::memcpy(address, &bytes_[offset], size);
  clear();
}

void Journal::clear() noexcept {
  entries_.clear();
  bytes_.clear();
}

}  // namespace flatrun::kernels
