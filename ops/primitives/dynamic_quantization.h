// Activations that are quantised on the fly, to uint8, with a scale and a zero point that follow from their range.
#pragma once

#include "ops/primitives/recurrent.h"

namespace flatrun::ops {

// The finest grid of 256 levels that covers a float32 x and 0, as float32 [scale, zero point]:
//   scale = (max(x, 0) - min(x, 0)) / 255, or 1 if that is 0;  zero point = Quantize(-min(x, 0), scale, 0).
// So a NaN or an infinite range gives a scale that is not finite, and every integer then stands for NaN.
struct DynamicGrid {
  static constexpr std::string_view kName = "dynamic_grid";

  static TensorType infer(const Types& inputs);
};

// An Lstm in float32 whose recurrent weights are int8 or uint8. Before each step, each sample's h is quantised to its
// own DynamicGrid, and multiplied as integers.
struct QuantizedLstm {
  static constexpr std::string_view kName = "quantized_lstm";
  enum Input : std::uint8_t {
    kScales = Lstm::kPeepholes + 1,  // [4U]: for the columns of the weights
    kZeros,                          // [4U]
  };
  Lstm lstm;

  Types infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
