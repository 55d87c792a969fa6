#include "ops/primitives/instance_norm.h"

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using namespace ops;

void add_image(Cases& cases, const LayerNorm& norm, const Input& x, Int inputs = 3) {
  Inputs all(inputs, floats({x.type.shape[0], x.type.shape.back()}));
  all[0] = x;
  cases.add(InstanceNorm{norm}, all, {.tolerance = 1e-5, .tuned = "simd:instance_norm"});
}

CASES("known results") {
  cases.add(InstanceNorm{{7}}, {f32({1, 2, 2}, {-1, 3, 5, 3}), f32({1, 2}, {4, 8}), f32({1, 2}, {1, 2})},
            {.expected = {f32({1, 2, 2}, {-2, 2, 4, 2})}, .tuned = "simd:instance_norm"});
  cases.add(InstanceNorm{}, {floats({2, 3})}, {.error = "expected a float32 image"});
  cases.add(InstanceNorm{}, {floats({2, 3, 4}), floats({4})}, {.error = "the scale"});
}

CASES("images of any size") {
  for (const Shape& shape : {Shape{1, 1, 3}, {2, 7, 8}, {3, 5, 13, 19}, {1, 64, 40}, {2, 700, 33}}) {
    for (const Int inputs : {1, 2, 3}) add_image(cases, {1e-5}, floats(shape, -4, 4), inputs);
  }
}

CASES("extreme values") {
  const Shape shape{2, 150, 9};
  add_image(cases, {1e-5}, floats(shape, 10'000, 10'000.1));
  add_image(cases, {1e-5}, with_value(floats(shape), 1000, {0}));
  add_image(cases, {0}, floats(shape, -1e-25, 1e-25));
  for (const bool squares_in_double : {false, true})
    add_image(cases, {1e-5, squares_in_double}, floats(shape, -1e25, 1e25));
  for (const double value : {kNan, kInf}) add_image(cases, {1e-5}, with_value(floats(shape), value, {700}));
}

}  // namespace
}  // namespace flatrun::test
