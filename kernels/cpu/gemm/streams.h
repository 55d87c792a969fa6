// A product with few rows reads each weight once, so memory sets its speed. A core fetches about a third more if it
// follows several distant addresses at once, each strictly in order. So the panels are cut into a few long streams, and
// a kernel works on one panel of each, a few cache lines at a time.
#pragma once

#include <cstdint>

#include "graph/base/integers.h"
#include "kernels/cpu/gemm/partition.h"

namespace flatrun::kernels::cpu::simd {

class Streams {
 public:
  static constexpr Int kMost = 4;

  explicit Streams(Range panels, Int most = kMost) : panels_(panels), length_(ceil_divide(panels.size(), most)) {}

  // Of a stream, in panels. The last ones may be shorter.
  Int length() const { return length_; }
  // How many have a panel at this place.
  Int count(Int place) const { return ceil_divide(panels_.size() - place, length_); }
  // A stream that has none repeats the first one's, which is in cache.
  Int panel(Int stream, Int place) const {
    const Int index = stream * length_ + place;
    return panels_.begin + (index < panels_.size() ? index : place);
  }

 private:
  Range panels_;
  Int length_;
};

// In bytes. Reaching further would disturb the processor's own prefetcher.
inline constexpr Int kReadAhead = 768;

// For bytes of a stream that are about to be read. It works best a line or two at a time, and if no line is left out.
[[gnu::always_inline]] inline void read_ahead(const void* next, Int bytes, Int distance = kReadAhead) {
  constexpr Int kLine = 64;
#pragma GCC unroll 8
  for (Int at = distance; at < distance + bytes; at += kLine) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the memory need not exist
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(next) + at));
  }
}

}  // namespace flatrun::kernels::cpu::simd
