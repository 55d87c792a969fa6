#pragma once

#include <cstddef>
#include <memory>

namespace flatrun {

// For blocks that are made together and kept, like packed weights. They lie side by side in huge pages, which saves
// most of the page faults of filling them. Freeing one still returns its memory to the system.
std::shared_ptr<void> allocate_in_slab(std::size_t size);

}  // namespace flatrun
