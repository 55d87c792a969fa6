#include "ops/primitives/quantization.h"
#include "tests/primitives/case.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr std::array kBytes{DType::kInt8, DType::kUInt8};
constexpr const char* kWinograd = "simd:integer_winograd";

Input filled(DType dtype, const Shape& shape, Int value) { return integers(dtype, shape, value, value); }

// An image or filters in which only the position along the first two spatial axes decides, by the sign of its entry.
Input patterned(const Shape& shape, Int first_axis, const Ints& signs, Int positive, Int negative) {
  return {{DType::kUInt8, shape}, [=](Random&) {
            Tensor tensor(DType::kUInt8, shape);
            const Ints strides = row_major_strides(shape);
            for (Int i = 0; std::uint8_t& element : tensor.values<std::uint8_t>()) {
              const auto sign = [&](Int axis) { return signs[i / strides[axis] % shape[axis] % std::ssize(signs)]; };
              element = static_cast<std::uint8_t>(sign(first_axis) * sign(first_axis + 1) > 0 ? positive : negative);
              ++i;
            }
            return tensor;
          }};
}

CASES("Winograd with any size and padding and epilogue") {
  for (int trial = 0; trial < 8; ++trial) {
    IntegerProduct product{square_window(3, 0)};
    for (Int& cells : product.window.before) cells = random.integer(0, 2);
    for (Int& cells : product.window.after) cells = random.integer(0, 2);
    const auto extent = [&](int axis) {
      return random.integer(23, 24) + 2 - product.window.before[axis] - product.window.after[axis];
    };
    const DType x_dtype = kBytes[trial % 2];
    const DType dtype = kBytes[trial / 2 % 2];
    const Int channels = 2 * random.integer(28, 36);
    const Int columns = random.integer(31, 32);
    Inputs inputs{integers(x_dtype, {1 + trial / 7, extent(0), extent(1), channels}, 0, 255),
                  constant(integers(dtype, {3, 3, channels, columns}, 0, 255)), integers(x_dtype, {}, 0, 255),
                  constant(integers(dtype, {random.coin() ? 1 : columns}, 0, 255))};
    const Shape result = product.infer(types_of(inputs)).shape;
    product.dtype = std::array{DType::kInt32, DType::kFloat32, x_dtype}[trial % 3];
    if (product.dtype != DType::kInt32) {
      product.activation = random.coin() ? Unary{UnaryOp::kRelu} : Unary{UnaryOp::kLeakyRelu, 0.25};
      inputs.emplace_back(f32({columns}, std::vector(columns, 0x1p-15)));
      inputs.push_back(integers(DType::kFloat32, {columns}, -9, 9));
      if (random.coin()) inputs.push_back(integers(DType::kFloat32, result, -9, 9));
    }
    cases.add(product, inputs, {.tuned = kWinograd, .threads = {1 + trial % 3}});
  }
}

CASES("Winograd in several blocks and panels") {
  const auto add = [&](const Shape& image, Int columns) {
    cases.add(IntegerProduct{square_window(3, 1)},
              {integers(DType::kUInt8, image, 0, 255),
               constant(integers(DType::kInt8, {3, 3, image.back(), columns}, -128, 127)), filled(DType::kUInt8, {}, 9),
               constant(filled(DType::kInt8, {1}, 0))},
              {.tuned = kWinograd, .threads = {1, 2}});
  };
  add({1, 24, 41, 48}, 32);
  add({1, 12, 12, 130}, 94);
}

CASES("Winograd at the limits of its integers") {
  const auto add = [&](const Input& image, Int zero, const Input& weights, Int weight_zero, const char* kernel) {
    cases.add(
        IntegerProduct{square_window(3, 0)},
        {image, constant(weights), filled(DType::kUInt8, {}, zero), constant(filled(DType::kUInt8, {1}, weight_zero))},
        {.tuned = kernel, .threads = {1}});
  };
  // 56 channels of 255 * 255 come to just under 2^25, and 58 to just over.
  for (const Int channels : {56, 58}) {
    for (const Int pixel : {0, 255}) {
      add(filled(DType::kUInt8, {1, 26, 26, channels}, pixel), 255 - pixel,
          filled(DType::kUInt8, {3, 3, channels, 32}, 255), 0, channels == 56 ? kWinograd : "simd:integer_conv");
    }
  }
  // The signs that make the points largest.
  add(patterned({1, 26, 26, 56}, 1, {1, 1, -1, -1}, 255, 0), 255, patterned({3, 3, 56, 32}, 0, {1, -1, 1}, 255, 0), 128,
      kWinograd);
}

}  // namespace
}  // namespace flatrun::test
