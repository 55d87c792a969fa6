#pragma once

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {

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
