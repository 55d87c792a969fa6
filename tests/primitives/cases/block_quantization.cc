#include "ops/primitives/block_quantization.h"

#include <cmath>

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using namespace ops;
using enum DType;

constexpr const char* kOnFloats = "simd:block_product";
constexpr const char* kOnBytes = "simd:block_product_int8";

// Values of one dtype, as float32.
Input widened(const Input& input) {
  return {{kFloat32, input.type.shape}, [input](Random& random) { return input.fill(random).to(kFloat32); }};
}

struct Matrix {
  Matrix(BlockFormat matrix_format, Int rows)
      : format(std::move(matrix_format)),
        codes(integers(kUInt8, {rows, ceil_divide(format.depth, 8 / format.bits)}, 0, 255)),
        scales(floats({rows, format.blocks()}, -1 / spread(), 1 / spread())),
        zeros(widened(integers(kUInt8, {rows, format.blocks()}, 0, (1 << format.bits) - 1))) {}

  // It keeps the sums near 1.
  double spread() const { return std::sqrt(format.depth) * (1 << format.bits); }

  BlockFormat format;
  Input codes;
  Input scales;
  Input zeros;
};

// Floats that rounding to bytes leaves as they are.
Input on_a_grid(Int rows, Int depth) {
  return {{kFloat32, {rows, depth}}, [=](Random& random) {
            Tensor x = integers(kInt8, {rows, depth}, -127, 127).fill(random).to(kFloat32);
            for (Int i = 0; float& value : x.values<float>()) {
              const Int term = i++ % depth;
              value = (term % 16 == 0 ? 127 : value) / static_cast<float>(64 << (term / 32 % 3));
            }
            return x;
          }};
}

void add_product(Cases& cases, const Matrix& matrix, const Input& x, bool on_bytes, const Epilogue& epilogue = {},
                 Checks checks = {.tolerance = 3e-6}) {
  Shape result = x.type.shape;
  result.back() = matrix.codes.type.shape[0];
  Inputs inputs{x, constant(matrix.codes)};
  if (epilogue.bias) inputs.push_back(constant(floats({result.back()})));
  if (epilogue.residual) inputs.push_back(floats(result));
  inputs.insert(inputs.end(), {constant(matrix.scales), constant(matrix.zeros)});
  checks.tuned = on_bytes && matrix.format.code_book.empty() ? kOnBytes : kOnFloats;
  cases.add(BlockProduct{matrix.format, on_bytes, epilogue}, inputs, checks);
}

// On each of the kernel's paths: a sweep, or tiles and a last row, as floats or as bytes.
void add_products(Cases& cases, const Matrix& matrix, const Epilogue& epilogue = {}) {
  for (const bool on_bytes : {false, true}) {
    for (const Int rows : {2, 13}) add_product(cases, matrix, on_a_grid(rows, matrix.format.depth), on_bytes, epilogue);
  }
}

void add_gather(Cases& cases, const Matrix& matrix) {
  const Int rows = matrix.codes.type.shape[0];
  cases.add(GatherBlocks{matrix.format, Negatives::kWrap},
            {integers(kInt64, {3, 9}, -rows, rows - 1), constant(matrix.codes), constant(matrix.scales),
             constant(matrix.zeros)},
            {.tuned = "simd:gather_blocks"});
}

Tensor bytes(const Shape& shape, const std::vector<std::uint8_t>& values) { return Tensor::of(shape, values); }

}  // namespace

CASES("known values") {
  const BlockFormat format{4, 2, 3};
  const Tensor codes = bytes({2, 2}, {0x21, 0xF3, 0x0F, 0x08});
  const Tensor scales = f32({2, 2}, {1, 2, -1, 0.5});
  const Tensor zeros = f32({2, 2}, {0, 1, 8, 0.5});
  cases.add(DequantizeBlocks{format}, {codes, scales, zeros}, {.expected = {f32({2, 3}, {1, 2, 4, -7, 8, 3.75})}});
  cases.add(BlockProduct{format}, {f32({3}, {1, 10, 100}), codes, scales, zeros}, {.expected = {f32({2}, {421, 448})}});
  cases.add(GatherBlocks{format}, {i64({1}, {1}), codes, scales, zeros}, {.expected = {f32({1, 3}, {-7, 8, 3.75})}});
  cases.add(DequantizeBlocks{{2, 4, 4}}, {bytes({1, 1}, {0b00011011}), f32({}, {2}), f32({}, {1})},
            {.expected = {f32({1, 4}, {4, 2, 0, -2})}});
  cases.add(DequantizeBlocks{{8, 4, 2}}, {bytes({1, 2}, {3, 100}).to(kInt8), f32({}, {2}), f32({}, {-1})},
            {.expected = {f32({1, 2}, {8, 202})}});
}

CASES("what is refused") {
  const Matrix matrix({4, 16, 32}, 3);
  const auto& [format, codes, scales, zeros] = matrix;
  cases.add(DequantizeBlocks{{3, 16, 32}}, {codes, scales, zeros}, {.error = "2, 4 or 8 bits"});
  cases.add(DequantizeBlocks{{4, 0, 32}}, {codes, scales, zeros}, {.error = "blocks of 0"});
  cases.add(DequantizeBlocks{{8, 16, 32}}, {codes, scales, zeros}, {.error = "at least 32 bytes"});
  cases.add(DequantizeBlocks{{4, 32, 32}}, {codes, scales, zeros}, {.error = "the scales"});
  cases.add(DequantizeBlocks{{4, 16, 32, {1, 2}}}, {codes, scales, zeros}, {.error = "16 entries"});
  cases.add(BlockProduct{format}, {floats({2, 31}), codes, scales, zeros}, {.error = "float32[..., 32]"});
  cases.add(GatherBlocks{format}, {i64({1}, {3}), constant(codes), constant(scales), constant(zeros)},
            {.error = "index 3", .tuned = "simd:gather_blocks"});
}

CASES("widths and block sizes") {
  for (const int bits : {2, 4, 8}) {
    for (const auto& [block_size, depth] : {std::pair(16, 40), {32, 96}, {48, 100}, {128, 300}, {7, 7}}) {
      const Matrix matrix({bits, block_size, depth}, bits * 9 + depth % 7);
      add_products(cases, matrix);
      add_gather(cases, matrix);
    }
  }
}

CASES("each type of scale and zero point") {
  Matrix matrix({4, 32, 70}, 37);
  const Shape shape = matrix.scales.type.shape;
  for (const DType dtype : {kFloat16, kBFloat16}) {
    matrix.scales = widened(uniform(dtype, shape, -0.01, 0.01));
    matrix.zeros = widened(uniform(dtype, shape, 0, 15));
    add_products(cases, matrix);
  }
  matrix.scales = f32({}, {0.01});
  matrix.zeros = floats(shape, 0, 15);
  add_products(cases, matrix);
  matrix.zeros = f32({}, {8});
  add_products(cases, matrix);
}

CASES("bytes that hold fewer bits") {
  for (const auto& [low, high] : {std::pair(-128, 127), {-8, 7}, {-8, 8}, {-2, 1}, {100, 115}}) {
    Matrix matrix({8, 32, 67}, 21);
    matrix.codes = integers(kInt8, {21, 70}, low, high);
    matrix.zeros = widened(integers(kInt8, {21, 3}, low, high));
    add_products(cases, matrix);
    add_gather(cases, matrix);
  }
}

CASES("a code book") {
  Matrix matrix({4, 64, 130}, 35);
  for (int code = 0; code < 16; ++code) matrix.format.code_book.push_back(std::cos(code) * 8);
  add_products(cases, matrix);
  add_gather(cases, matrix);
}

CASES("epilogues over several passes") {
  add_products(cases, {{4, 256, 2100}, 19}, {true, true, {UnaryOp::kRelu}});
  add_products(cases, {{8, 48, 2100}, 19}, {.residual = true, .activation = {UnaryOp::kGelu}});
}

CASES("enough work for threads") {
  for (const bool on_bytes : {false, true}) {
    const Checks checks{.tolerance = 3e-6, .threads = {1, 3}};
    add_product(cases, {{4, 32, 64}, 70}, on_a_grid(263, 64), on_bytes, {.bias = true}, checks);
    add_product(cases, {{4, 32, 416}, 530}, on_a_grid(27, 416), on_bytes, {.activation = {UnaryOp::kTanh}}, checks);
    add_product(cases, {{4, 32, 256}, 1100}, on_a_grid(1, 256), on_bytes, {true, true, {UnaryOp::kSilu}}, checks);
  }
}

CASES("every number of rows that is swept") {
  for (const int bits : {4, 8}) {
    for (Int rows = 1; rows <= 15; ++rows) {
      add_product(cases, {{bits, 64, 96}, 150 + rows * 9}, on_a_grid(rows, 96), true, {true, true});
    }
  }
}

CASES("a few rows of floats keep their precision") {
  for (const int bits : {2, 4, 8}) {
    for (const Int rows : {1, 4})
      add_product(cases, {{bits, 32, 100}, 170}, floats({rows, 100}), false, {}, {.tolerance = 5e-7});
  }
}

CASES("the largest sums are exact") {
  for (const int bits : {4, 8}) {
    for (const double sign : {1, -1}) {
      Matrix matrix({bits, 64, 64}, 17);
      matrix.codes = with_value(integers(kUInt8, matrix.codes.type.shape, 255, 255), 0, {0});
      matrix.scales = f32({}, {1});
      matrix.zeros = f32({}, {0});
      add_product(cases, matrix, floats({13, 64}, 127 * sign, 127 * sign), true, {}, {});
    }
  }
}

CASES("activations off the grid") {
  const Matrix matrix({4, 32, 96}, 20);
  add_product(cases, matrix, floats({13, 96}), true, {}, {.tolerance = 3e-3});
  add_product(cases, matrix, floats({7, 96}, 0, 0), true, {}, {});
  add_product(cases, matrix, floats({7, 96}, -1e-40, 1e-40), true, {}, {.tolerance = 1e-36});
  for (const bool on_bytes : {false, true}) {
    for (const Int rows : {1, 13}) add_product(cases, matrix, with_value(on_a_grid(rows, 96), kNan, {40}), on_bytes);
  }
  add_product(cases, matrix, with_value(floats({2, 96}), kInf, {40}), false);
  add_product(cases, matrix, with_value(floats({2, 96}), 3e38, {40}), false);
}

}  // namespace flatrun::test
