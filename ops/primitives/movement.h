// Data movement: reshape, transpose, slice, broadcast, concat and pad. Gather and scatter are in indexing.h.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// Planned as a view, so it costs nothing.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  static constexpr bool kAnyDType = true;
  Shape shape;

  TensorType infer(const Types& inputs) const;
};

// Axis k of the result is axis permutation[k] of the input.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  static constexpr bool kAnyDType = true;
  Ints permutation;

  TensorType infer(const Types& inputs) const;
};

// Along each axis, takes shape[axis] elements from starts[axis] on, steps[axis] apart. A step may be negative.
struct Slice {
  static constexpr std::string_view kName = "slice";
  static constexpr bool kAnyDType = true;
  Ints starts;
  Ints steps;
  Shape shape;

  TensorType infer(const Types& inputs) const;
};

struct Broadcast {
  static constexpr std::string_view kName = "broadcast";
  static constexpr bool kAnyDType = true;
  Shape shape;

  TensorType infer(const Types& inputs) const;
};

struct Concat {
  static constexpr std::string_view kName = "concat";
  static constexpr bool kAnyDType = true;
  Int axis = 0;

  TensorType infer(const Types& inputs) const;
};

// Inputs: x, and the scalar to put around it.
struct Pad {
  static constexpr std::string_view kName = "pad";
  static constexpr bool kAnyDType = true;
  Ints before;
  Ints after;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
