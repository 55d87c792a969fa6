#include "ops/primitives/fake_quantization.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType FakeQuantize::infer(const Types& inputs) const {
  constexpr int kMostSteps = 1 << 16;
  require(-kMostSteps <= lowest && lowest <= for_nan && for_nan <= highest && highest <= kMostSteps,
          "the steps {}, {} and {} must be in order, and within {} of 0", lowest, for_nan, highest, kMostSteps);
  require_type(inputs.at(0), {DType::kFloat32, inputs.at(0).shape}, "the input");
  return inputs[0];
}

}  // namespace flatrun::ops
