#include "ops/primitives/decoder_layers.h"

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using namespace ops;

CASES("known norms") {
  const Tensor x = f32({2, 2}, {1, -7, 0, 0});
  cases.add(RmsNorm{75}, {x, f32({2}, {10, 20})},
            {.expected = {f32({2, 2}, {1, -14, 0, 0})}, .tolerance = 2e-7, .tuned = "simd:rms_norm"});
  cases.add(RmsNorm{8, DType::kFloat16}, {f32({2}, {1, -1}), f32({2}, {4096, 1})},
            {.expected = {f32({2}, {1365, -1365. / 4096})}, .tuned = "simd:rms_norm"});
  cases.add(RmsNorm{8, DType::kBFloat16}, {f32({1}, {1})},
            {.expected = {f32({1}, {171. / 512})}, .tuned = "simd:rms_norm"});
  cases.add(RmsNorm{}, {floats({})}, {.error = "at least one axis"});
  cases.add(RmsNorm{}, {floats({2, 3}), floats({2})}, {.error = "the scale"});
}

CASES("norms of any size and range") {
  const Checks checks{.tolerance = 1e-6, .tuned = "simd:rms_norm"};
  for (const Shape& shape : {Shape{1}, {3, 7}, {2, 3, 64}, {50, 577}, {2, 9001}}) {
    cases.add(RmsNorm{1e-5}, {floats(shape, -4, 4)}, checks);
    cases.add(RmsNorm{1e-5}, {floats(shape, -4, 4), floats({shape.back()})}, checks);
  }
  for (const double bound : {1e-20, 1e19, 1e25}) cases.add(RmsNorm{0}, {floats({3, 70}, -bound, bound)}, checks);
  for (const double value : {kNan, kInf}) cases.add(RmsNorm{1e-5}, {with_value(floats({3, 19}), value, {20})}, checks);
}

CASES("known rotations") {
  const Inputs inputs{f32({6}, {9, 1, 2, 3, 4, 5}), f32({4}, {1, 1, 1, 2}), f32({4}, {10, 20, 30, 40})};
  cases.add(Rotary{{5}, {1}, 1}, inputs, {.expected = {f32({5}, {31, 82, 33, 88, 5})}, .tuned = "simd:rotary"});
  cases.add(Rotary{{5}, {1}, 1, true}, inputs, {.expected = {f32({5}, {21, 22, 123, 128, 5})}, .tuned = "simd:rotary"});
  cases.add(Rotary{{5}, {1}, 2}, inputs, {.error = "leaves"});
  cases.add(Rotary{{3}, {1}}, inputs, {.error = "do not suit"});
  cases.add(Rotary{{4}, {0}}, inputs, {.error = "cannot rotate"});
}

CASES("heads that are cut from a projection") {
  for (const auto& [depth, turning] : {std::pair<Int, Int>{2, 2}, {22, 22}, {64, 64}, {80, 32}, {129, 70}}) {
    for (const bool interleaved : {false, true}) {
      const Int width = 5 * depth;
      const Input table = floats({random.integer(1, 2), 1, 37, turning});
      cases.add(Rotary{{2, 3, 37, depth}, {37 * width, depth, width, 1}, 2 * depth, interleaved},
                {floats({2, 37, width}), table, table}, {.tolerance = 3e-7, .tuned = "simd:rotary"});
    }
  }
}

CASES("gates") {
  const Tensor x = f32({2, 4}, {-1, 2, 3, 4, 5, 6, -7, 8});
  cases.add(Gate{{UnaryOp::kRelu}}, {x}, {.expected = {f32({2, 2}, {0, 8, -35, 48})}, .tuned = "simd:gate"});
  cases.add(Gate{{UnaryOp::kRelu}, true}, {x}, {.expected = {f32({2, 2}, {-3, 8, 0, 48})}, .tuned = "simd:gate"});
  cases.add(Gate{}, {floats({2, 3})}, {.error = "two equal halves"});
  for (const Shape& shape : {Shape{2}, {3, 5, 14}, {11, 3002}}) {
    for (const UnaryOp op : {UnaryOp::kSilu, UnaryOp::kGeluTanh, UnaryOp::kSoftplus}) {
      cases.add(Gate{{op}, random.coin()}, {floats(shape, -3, 3)}, {.tolerance = 2e-6, .tuned = "simd:gate"});
    }
  }
}

}  // namespace
}  // namespace flatrun::test
