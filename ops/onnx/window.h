#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

// The size of a convolution's window, which the attribute kernel_shape can only repeat.
inline Ints read_kernel_shape(const Call& op, Value image, Value weights) {
  require(weights.rank() == image.rank(), "weights of shape {} do not suit an input of {}", weights.shape(),
          op.input(0).shape());
  Ints size = pick(weights.shape(), axis_range(2, weights.rank()));
  const Ints given = op.ints_attr("kernel_shape", size);
  require(given == size, "kernel_shape must be {}, as in the weights, found {}", size, given);
  return size;
}

// From the attributes strides, dilations and pads. auto_pad is left to the caller.
inline Window read_padded_window(const Call& op, const Shape& extents, const Ints& size) {
  const std::size_t rank = extents.size();
  const Ints pads = op.ints_attr("pads", Ints(2 * rank, 0));
  require(pads.size() == 2 * rank, "the pads {} must have {} entries", pads, 2 * rank);
  const auto middle = pads.begin() + std::ssize(extents);
  Window window{size, op.ints_attr("strides", Ints(rank, 1)), op.ints_attr("dilations", Ints(rank, 1)),
                Ints(pads.begin(), middle), Ints(middle, pads.end())};
  window.check(extents);
  return window;
}

}  // namespace flatrun::ops::onnx
