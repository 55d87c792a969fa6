#include "ops/expr/quantization.h"

#include "tests/device/support/compare.h"
#include "tests/support/layers.h"
#include "tests/support/quantized.h"

namespace flatrun::test {

using namespace ops;

TEST_CASE("quantising and dequantising agree for a tensor and along an axis") {
  Random random(1);
  for (const Shape& parameters : {Shape{}, {7}, {5, 1}, {3, 1, 7}}) {
    for (const DType dtype : {DType::kInt8, DType::kUInt8}) {
      const Tensor scale = random.tensor(DType::kFloat32, parameters, 0.003, 0.02);
      const Tensor zero = random_bytes(random, dtype, parameters);
      check_on_device(just(Quantize{}), {random.f32({3, 5, 7}), scale, zero});
      check_on_device(just(Dequantize{}), {random_bytes(random, dtype, {3, 5, 7}), scale, zero});
    }
  }
  check_on_device(just(Quantize{}), {f32({5}, {1, 3, kInf, -kInf, kNan}), f32({}, {2}), tensor(DType::kInt8, {}, {3})});
}

TEST_CASE("dynamic quantisation stays on the device") {
  const auto formula = [](const Values& x) { return Values{dequantize(quantize_dynamically(x[0]))}; };
  check_on_device(formula, {Random(2).f32({9, 50})}, {.tolerance = 1e-6});
}

TEST_CASE("integer products agree for any window and epilogue") {
  Random random(3);
  for (int trial = 0; trial < 80; ++trial) {
    const Window window = random_window(random, trial % 4);
    const Int depth = random.integer(1, 9);
    const Shape x = window.size.empty() ? Shape{2, random.integer(1, 9), depth} : random_image(random, window, depth);
    // Wide enough not to be taken for arithmetic on shapes.
    const RandomProduct product(random, window, x, random.integer(65, 70));
    CHECK(check_on_device(product, product.inputs).count("gpu:direct_integer_product") == 1);
  }
}

}  // namespace flatrun::test
