#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

namespace flatrun {

// A cache line, and the widest vector.
inline constexpr std::size_t kAlignment = 64;

// Aligned and uninitialised. Failure is an Error that says how much was asked for.
std::shared_ptr<void> allocate_bytes(std::size_t size);

// The same in huge pages, for blocks that are read often enough to repay them.
std::shared_ptr<void> allocate_lasting_bytes(std::size_t size);

// Gives the system what the heap keeps of freed blocks.
void return_freed_memory();

// Allocates a block, and counts it in `total` for as long as it lives. Empty if it would pass the limit.
using Allocator = std::function<std::shared_ptr<void>(std::size_t)>;
std::shared_ptr<void> allocate_within(std::size_t limit, const std::shared_ptr<std::atomic<std::size_t>>& total,
                                      std::size_t size, const Allocator& allocator);

}  // namespace flatrun
