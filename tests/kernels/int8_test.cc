// The 8-bit kernels against the plain ones and against known sums, on every instruction set.
#include <catch2/generators/catch_generators.hpp>

#include "ops/expr/quantization.h"
#include "tests/support/cpu.h"
#include "tests/support/layers.h"
#include "tests/support/quantized.h"

namespace flatrun::test {
namespace {

using namespace ops;

// As LesserCpu, where 3 is AVX-512 without VNNI.
struct IntegerCpu : LesserCpu {
  explicit IntegerCpu(int variant) : LesserCpu(variant % 3) {
    if (variant == 3) hwy::DisableTargets(HWY_AVX3 - 1);
  }
};

Outcome check_product(Random& random, const Window& window, const Shape& x, Int columns, int threads = 3) {
  const RandomProduct product(random, window, x, columns);
  CAPTURE(x, columns, threads, window.size, window.strides, window.dilations, window.before, window.after);
  return check_on_threads(threads, product, product.inputs, RandomProduct::kFirstWeight, 0);
}

Tensor filled(DType dtype, const Shape& shape, double value) {
  return tensor(dtype, shape, std::vector(element_count(shape), value));
}

}  // namespace

TEST_CASE("an integer product agrees for every remainder of rows, depth and columns") {
  const IntegerCpu cpu(GENERATE(0, 1, 2, 3));
  Random random(1);
  for (Int rows = 1; rows <= 14; ++rows) {
    for (Int columns = rows % 3 + 1; columns <= 70; columns += 3) {
      CHECK(check_product(random, {}, {rows, random.integer(1, 21)}, columns, 1).ran_simd("integer_matmul"));
    }
  }
  CHECK(check_product(random, {}, {9}, 5).ran_simd("integer_matmul"));
  CHECK(check_product(random, {}, {2, 3, 4, 9}, 5).ran_simd("integer_matmul"));
}

TEST_CASE("an integer product agrees when it is cut into blocks and shared out") {
  const IntegerCpu cpu(GENERATE(0, 1, 2, 3));
  Random random(2);
  for (const int threads : {1, 2, 3, 7}) {
    check_product(random, {}, {700, 40}, 9, threads);
    check_product(random, {}, {2, 400}, 700, threads);
    check_product(random, {}, {13, 2000}, 30, threads);
  }
  check_product(random, {}, {500, 300}, 460, 1);  // the weights do not stay in cache
}

TEST_CASE("extreme factors never saturate") {
  const IntegerCpu cpu(GENERATE(0, 1, 2, 3));
  struct Extreme {
    DType dtype;
    double value;
    double zero;
  };
  const std::vector<Extreme> extremes{{DType::kUInt8, 255, 0}, {DType::kUInt8, 0, 255},   {DType::kInt8, 127, 0},
                                      {DType::kInt8, -128, 0}, {DType::kInt8, 127, -128}, {DType::kInt8, -128, 127}};
  constexpr Int kDepth = IntegerProduct::kSafeDepth;
  const auto formula = [](const Values& x) { return Values{integer_matmul(x[0], x[1], x[2], x[3], DType::kInt32)}; };
  for (const Extreme& a : extremes) {
    for (const Extreme& b : extremes) {
      const Outcome outcome = run_formula(formula,
                                          {filled(a.dtype, {2, kDepth}, a.value), filled(a.dtype, {}, a.zero),
                                           filled(b.dtype, {kDepth, 2}, b.value), filled(b.dtype, {}, b.zero)},
                                          {.threads = 1}, 2);
      CHECK(outcome.ran_simd("integer_matmul"));
      check_equal(outcome.results[0], filled(DType::kInt32, {2, 2}, (a.value - a.zero) * (b.value - b.zero) * kDepth));
    }
  }
}

TEST_CASE("an integer convolution agrees for any window") {
  const IntegerCpu cpu(GENERATE(0, 1, 2, 3));
  Random random(3);
  int tuned = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Window window = random_window(random, random.integer(1, 3));
    const Shape image = random_image(random, window, random.coin() ? random.integer(1, 4) : random.integer(1, 16));
    tuned += check_product(random, window, image, random.integer(1, 40)).ran_simd("integer_conv") ? 1 : 0;
  }
  CHECK(tuned > 180);
  CHECK(check_product(random, square_window(3, 1), {2, 60, 61, 20}, 7).ran_simd("integer_conv"));
  CHECK(check_product(random, square_window(7, 3, 2), {1, 20, 20, 3}, 70).ran_simd("integer_conv"));
}

TEST_CASE("vast padding, empty sums and weights that are fed are left to the plain kernel") {
  Random random(4);
  CHECK(check_product(random, square_window(2, 5000, 1, 10000), {1, 2, 2, 3}, 4).count("plain:integer_product") == 1);
  CHECK(check_product(random, {}, {3, 0}, 4).count("plain:integer_product") == 1);
  const RandomProduct product(random, {}, {3, 8}, 4);
  CHECK(check_against_plain(product, product.inputs).count("plain:integer_product") == 1);
}

TEST_CASE("quantising rounds ties to even, saturates, and turns NaN into 0") {
  const IntegerCpu cpu(GENERATE(0, 1, 2, 3));
  const auto formula = [](const Values& x) { return Values{quantize(x[0], x[1], x[2])}; };
  const Tensor x = f32({11}, {1, 3, 5, -1, -3, 2.9, 1e30, -1e30, kInf, -kInf, kNan});
  const auto check = [&](DType dtype, double zero, const std::vector<double>& expected) {
    const Outcome outcome = check_against_plain(formula, {x, f32({}, {2}), tensor(dtype, {}, {zero})}, SIZE_MAX, 0);
    CHECK(outcome.ran_simd("quantize"));
    check_equal(outcome.results[0], tensor(dtype, {11}, expected));
  };
  check(DType::kUInt8, 7, {7, 9, 9, 7, 5, 8, 255, 0, 255, 0, 0});
  check(DType::kInt8, -7, {-7, -5, -5, -7, -9, -6, 127, -128, 127, -128, 0});
}

TEST_CASE("quantising, dequantising and casting agree for every length") {
  const IntegerCpu cpu(GENERATE(0, 1, 2, 3));
  Random random(5);
  const auto formula = [](const Values& x) {
    return Values{quantize(x[0], x[2], x[3]), dequantize({x[1], x[2], x[3]}), cast(x[1], DType::kFloat32)};
  };
  for (const Int count : join(axis_range(1, 35), {70001})) {
    const DType dtype = random_byte_dtype(random);
    const Outcome outcome = check_against_plain(
        formula,
        {random.f32({count}), random_bytes(random, dtype, {count}), f32({}, {0.007}), random_bytes(random, dtype, {})},
        SIZE_MAX, 0);
    CHECK((outcome.ran_simd("quantize") && outcome.ran_simd("dequantize") && outcome.ran_simd("cast")));
  }
}

}  // namespace flatrun::test
