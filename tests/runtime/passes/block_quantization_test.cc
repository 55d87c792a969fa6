// Weights that stay packed. Every case compares its results with the unoptimised program's.
#include "ops/expr/block_quantization.h"

#include <cmath>

#include "kernels/weight_cache.h"
#include "ops/expr/packing.h"
#include "ops/expr/quantization.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;
using enum DType;

// 4-bit weights [rows, depth] in blocks of 32, with float16 scales and packed zero points.
class Weights {
 public:
  Weights(Int rows, Int depth, std::uint64_t seed = 1) : rows_(rows), depth_(depth) {
    Random random(seed);
    codes_ = random.tensor(kUInt8, {rows, depth / 32, 16}, 0, 255);
    scales_ = random.tensor(kFloat16, {rows * depth / 32}, -0.02, 0.02);
    zeros_ = random.tensor(kUInt8, {rows, depth / 64}, 0, 255);
  }

  std::size_t stored_bytes() const { return codes_.byte_size() + scales_.byte_size() + zeros_.byte_size(); }

  // `detour` reshapes the codes once more on the way.
  Value in(Program& program, bool detour = false) const {
    const Value codes = program.constant(codes_);
    return dequantize_blocks({reshape(detour ? flatten(codes) : codes, {rows_, -1}),
                              reshape(program.constant(scales_), {rows_, -1}),
                              unpack_bits(program.constant(zeros_), 4, depth_ / 32), 4, 32, depth_});
  }

  Value times(Value x) const { return matmul(x, transposed(in(x.program()))); }

 private:
  Int rows_;
  Int depth_;
  Tensor codes_;
  Tensor scales_;
  Tensor zeros_;
};

// The bytes of the constants that a plan of the formula holds.
std::size_t resident_bytes(const Formula& formula, const std::vector<Tensor>& inputs) {
  const kernels::WeightCache::Receipt receipt;
  run_formula(formula, inputs, {.threads = 1});
  std::size_t bytes = 0;
  for (const auto& [address, size] : receipt.sizes) bytes += size;
  return bytes;
}

// int8 from -8 to 7, dequantised with scales and zero points of one shape.
Value dequantized_bytes(Program& program, const Shape& shape, const Shape& parameters) {
  Random random(2);
  return dequantize({program.constant(random.tensor(kInt8, shape, -8, 7)),
                     program.constant(random.tensor(kFloat32, parameters, 0.01, 0.02)),
                     program.constant(random.tensor(kInt8, parameters, -2, 2))});
}

int packed_products(const std::function<Value(Program&)>& weights) {
  const Formula formula = [&](const Values& x) { return Values{matmul(x[0], weights(x[0].program()))}; };
  return check_against_plain(formula, {Random(3).f32({2, 5, 40})}).count("block_product");
}

}  // namespace

TEST_CASE("a product on blocks takes in its bias, residual and activation") {
  Random random(1);
  const Weights weights(20, 64);
  const Formula formula = [&](const Values& x) { return Values{relu(weights.times(x[0]) + x[2] + x[1])}; };
  const Outcome outcome = check_against_plain(formula, {random.f32({7, 64}), random.f32({7, 20}), random.f32({20})}, 2);
  CHECK(outcome.kernels.size() == 1);
  CHECK(outcome.ran_simd("block_product"));
}

TEST_CASE("rounding to bytes leaves no finite result in a row that has an infinity") {
  const Formula formula = [](const Values& x) {
    return Values{matmul(x[0], transposed(dequantize_blocks({x[1], x[2], x[3], 4, 32, 64, true})))};
  };
  Random random(1);
  Tensor x = random.f32({7, 64});
  x.values<float>()[40] = kInf;
  x.values<float>()[6 * 64] = -kInf;
  const Outcome outcome =
      run_formula(formula, {x, random.tensor(kUInt8, {5, 32}, 0, 255), random.f32({5, 2}), f32({}, {8})}, {}, 1);
  CHECK(outcome.ran_simd("block_product_int8"));
  for (int i = 0; const double y : numbers(outcome.results[0])) CHECK(std::isfinite(y) == (i++ / 5 % 6 != 0));
}

TEST_CASE("a scale after a product on blocks leaves the codes alone") {
  const Weights weights(20, 64);
  const Formula formula = [&](const Values& x) { return Values{weights.times(x[0]) * 2}; };
  CHECK(check_against_plain(formula, {Random(1).f32({7, 64})}).ran_simd("block_product"));
}

TEST_CASE("blocks are found behind flags for transposing, and casts to float16") {
  Random random(1);
  const Weights weights(20, 64);
  const Formula flagged = [&](const Values& x) {
    return Values{emit(MatMul{true, true}, {x[0], weights.in(x[0].program())})};
  };
  CHECK(check_against_plain(flagged, {random.f32({64, 7})}).ran_simd("block_product"));
  const Formula halved = [&](const Values& x) {
    return Values{matmul(x[0], transposed(cast(weights.in(x[0].program()), kFloat16)))};
  };
  CHECK(check_against_plain(halved, {random.tensor(kFloat16, {7, 64})}, 1, 2e-3).ran_simd("block_product"));
}

TEST_CASE("blocks across the sums become floats while planning") {
  const Weights weights(20, 64);
  const Formula formula = [&](const Values& x) { return Values{matmul(x[0], weights.in(x[0].program()))}; };
  const Outcome outcome = check_against_plain(formula, {Random(1).f32({7, 20})});
  CHECK(outcome.kernels.size() == 1);
  CHECK(outcome.ran_simd("matmul"));
}

TEST_CASE("bytes stay packed if their scales are for the tensor, for columns, or for blocks of the sums") {
  CHECK(packed_products([](Program& p) { return dequantized_bytes(p, {40, 9}, {}); }) == 1);
  CHECK(packed_products([](Program& p) { return dequantized_bytes(p, {40, 9}, {9}); }) == 1);
  CHECK(packed_products([](Program& p) { return transposed(dequantized_bytes(p, {9, 40}, {9, 1})); }) == 1);
  CHECK(packed_products([](Program& p) {
          return slice(reshape(dequantized_bytes(p, {3, 16, 9}, {3, 1, 9}), {48, 9}), 0, 0, 40);
        }) == 1);
  CHECK(packed_products([](Program& p) {
          return transposed(slice(reshape(dequantized_bytes(p, {9, 3, 16}, {9, 3, 1}), {9, 48}), 1, 0, 40));
        }) == 1);
}

TEST_CASE("other bytes become floats") {
  CHECK(packed_products([](Program& p) { return dequantized_bytes(p, {40, 9}, {40, 1}); }) == 0);
  CHECK(packed_products([](Program& p) { return reshape(dequantized_bytes(p, {5, 8, 9}, {5, 1, 9}), {40, 9}); }) == 0);
  CHECK(packed_products([](Program& p) { return reshape(dequantized_bytes(p, {40, 2, 16}, {40, 2, 1}), {40, 32}); }) ==
        0);
  CHECK(packed_products([](Program& p) { return slice(dequantized_bytes(p, {48, 9}, {9}), 0, 8, 40); }) == 0);
}

TEST_CASE("a tied table is resident once, at about its stored size") {
  const Weights table(256, 128);
  const Formula formula = [&](const Values& x) {
    return Values{table.times(gather(table.in(x[0].program(), /*detour=*/true), x[0], 0))};
  };
  const std::vector inputs{i64({3}, {255, 0, 17})};
  const Outcome outcome = check_against_plain(formula, inputs);
  CHECK(outcome.ran_simd("gather_blocks"));
  CHECK(outcome.ran_simd("block_product"));
  CHECK(resident_bytes(formula, inputs) < table.stored_bytes() * 21 / 20);
}

TEST_CASE("a tied table of bytes that hold 4 bits is resident once, in 4 bits") {
  const Formula formula = [](const Values& x) {
    const Value table = dequantized_bytes(x[0].program(), {256, 256}, {256, 1});
    return Values{matmul(gather(table, x[0], 0), transposed(table))};
  };
  const std::vector inputs{i64({3}, {255, 0, 17})};
  CHECK(check_against_plain(formula, inputs).ran_simd("gather_blocks"));
  CHECK(resident_bytes(formula, inputs) < 256 * 128 * 11 / 10);
}

TEST_CASE("attention fuses after products on blocks") {
  const Formula formula = [](const Values& x) {
    const auto heads = [&](std::uint64_t seed) {
      return transpose(reshape(Weights(64, 64, seed).times(x[0]), {1, 9, 4, 16}), {0, 2, 1, 3});
    };
    return Values{matmul(softmax(matmul(heads(1), transposed(heads(2))), -1), heads(3))};
  };
  const Outcome outcome = check_against_plain(formula, {Random(1).f32({1, 9, 64})});
  CHECK(outcome.kernels.size() == 2);
  CHECK(outcome.ran_simd("attention"));
}

}  // namespace flatrun::test
