// The arguments of convolution and pooling ops.
#pragma once

#include <cstdint>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// The integer arguments start with the window's size, strides, padding and dilations, each for every spatial axis.
// What follows them is counted from here.
inline std::size_t after_window(Int spatial_rank) { return 4 * spatial_rank; }

enum Padding : std::uint8_t { kExplicit, kSame, kCausal };

inline Window read_window(const Call& op, Value image, const Ints& size, Int padding) {
  const Shape extents = spatial_extents(image.shape());
  const std::size_t rank = extents.size();
  const Ints pads = op.int_args(2 * rank, rank);
  Window window{size, op.int_args(rank, rank), op.int_args(3 * rank, rank), pads, pads};
  require(padding >= kExplicit && padding <= kCausal, "the padding mode must be 0, 1 or 2, found {}", padding);
  if (padding != kExplicit) window.pad_same(extents);
  for (std::size_t axis = 0; padding == kCausal && axis < rank; ++axis) {
    window.before[axis] = window.span(axis) - 1;
    window.after[axis] = 0;
  }
  window.check(extents);
  return window;
}

// How an op stores its images.
struct ImageLayout {
  Int spatial_rank = 2;
  bool channels_last = false;

  // To channels-last, and back.
  Value read(Value x, std::string_view what = "the input") const {
    require(x.rank() == spatial_rank + 2, "{} must have rank {}, found {}", what, spatial_rank + 2, x.shape());
    return channels_last ? x : to_channels_last(x);
  }
  Value write(Value image) const { return channels_last ? image : to_channels_first(image); }
};

}  // namespace flatrun::ops::samediff
