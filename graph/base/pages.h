// Memory as the operating system sees it.
#pragma once

#include <cstddef>
#include <memory>

namespace flatrun {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

// What this process can touch before it is killed for it: the machine's memory and swap, or its cgroup's limit.
std::size_t usable_memory();

// Maps a block by itself, so that freeing it returns it to the system, starting on a huge page. Null on failure.
std::shared_ptr<void> map_pages(std::size_t size);

}  // namespace flatrun
