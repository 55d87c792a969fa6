#pragma once

#include <atomic>
#include <cstdint>

namespace flatrun {

// Never 0, and never the same twice. An address would not do: a new object may take that of one that has gone.
inline std::uint64_t unique_id() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

}  // namespace flatrun
