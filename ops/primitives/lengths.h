// What stands for constants in a program that serves many lengths (runtime/lengths). Passes cannot see through these,
// so they draw no conclusion that holds for one length alone.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// No inputs. Whole numbers that depend on the length, such as a shape.
struct Numbers {
  static constexpr std::string_view kName = "numbers";
  static constexpr bool kNeverFolded = true;
  DType dtype = DType::kInt64;  // or int32, float32 or float64
  Shape shape;
  Ints values;

  TensorType infer(const Types& /*inputs*/) const { return {dtype, shape}; }
};

// Its input, a constant that is about to be sliced or broadcast by the length. It is gone before kernels are chosen.
struct Unfolded {
  static constexpr std::string_view kName = "unfolded";
  static constexpr bool kAnyDType = true;
  static constexpr bool kNeverFolded = true;

  static TensorType infer(const Types& inputs) { return inputs.at(0); }
};

}  // namespace flatrun::ops
