// Primitives that work along an axis.
#include "tests/device/support/compare.h"

namespace flatrun::test {
namespace {

using namespace ops;

// The middle axis is worked along by a thread, a warp or a block.
std::vector<Shape> lines() {
  return {{300, 5, 1}, {3, 40, 33}, {70, 1, 2}, {9, 16, 1}, {7, 101, 3}, {2, 256, 1}, {3, 701, 2}};
}

// A reduction cuts these into parts, and joins those with a thread or a warp.
std::vector<Shape> long_lines() { return {{2, 1001, 17}, {1, 70001, 1}, {1, 270001, 1}}; }

// Factors whose product neither vanishes nor overflows.
Value as_factors(Value x) {
  if (x.dtype() == DType::kBool) return x;
  return is_float(x.dtype()) ? 1 + x / 64 : x | 1;
}

Values all_reductions(const Values& x) {
  using enum ReduceOp;
  Values results;
  for (const ReduceOp op : {kSum, kMean, kProduct, kMax, kMin}) {
    const Reduce reduce{op, 1, 1};
    if (accepts(reduce, {x[0].type()})) results.push_back(emit(reduce, {op == kProduct ? as_factors(x[0]) : x[0]}));
  }
  return results;
}

Values all_searches(const Values& x) {
  Values results;
  for (const bool largest : {true, false}) {
    for (const bool last : {true, false}) results.push_back(emit(ArgExtreme{1, largest, last}, x));
  }
  return results;
}

// The last one can be in place.
Values all_scans(const Values& x) {
  Values results;
  for (const ReduceOp op : {ReduceOp::kProduct, ReduceOp::kSum}) {
    const Value terms = op == ReduceOp::kSum ? x[0] : as_factors(x[0]);
    for (const bool exclusive : {true, false}) {
      for (const bool reverse : {true, false}) results.push_back(emit(Scan{op, 1, exclusive, reverse}, {terms}));
    }
  }
  return results;
}

Values both_softmaxes(const Values& x) { return {emit(Softmax{1, false}, x), emit(Softmax{1, true}, x)}; }

void check_all(const Formula& formula, const std::string& kernel, const Tensor& x, bool optimize = false) {
  CAPTURE(to_string(x.type()));
  const Outcome outcome = check_on_device(formula, {x}, {tolerance_for(x.dtype(), 4e-6), SIZE_MAX, optimize});
  CHECK(outcome.count(kernel) == std::ssize(outcome.results));
  CHECK(outcome.results.size() >= 2);
}

// About every other line holds the value once.
Tensor sprinkled(Random& random, const Shape& shape, double value) {
  Tensor x = random.f32(shape);
  for (Int i = 0; i <= shape[0] * shape[2] / 2; ++i) {
    x.values<float>()[random.integer(0, x.size() - 1)] = static_cast<float>(value);
  }
  x.values<float>()[0] = static_cast<float>(value);
  return x;
}

}  // namespace

TEST_CASE("reductions agree for every dtype and size of team") {
  Random random(1);
  for (const DType dtype : arithmetic_dtypes()) {
    for (const Shape& shape : lines()) check_all(all_reductions, "gpu:Reduce", random_tensor(random, dtype, shape));
  }
  check_all(all_reductions, "gpu:Reduce", random.f32({1030, 257, 1}));  // enough lines for a warp to take a long one
  CHECK(check_on_device(just(Reduce{ReduceOp::kSum, 1, 2}), {random.f32({3, 4, 5, 6})}, {1e-6}).count("Reduce") == 1);
}

TEST_CASE("a few long lines are reduced in two passes") {
  Random random(2);
  for (const DType dtype : {DType::kFloat32, DType::kInt32}) {
    for (const Shape& shape : long_lines())
      check_all(all_reductions, "gpu:Reduce", random_tensor(random, dtype, shape));
  }
}

TEST_CASE("reductions of nothing agree") {
  for (const DType dtype : {DType::kFloat32, DType::kInt16}) {
    check_all(all_reductions, "gpu:Reduce", Tensor(dtype, {9, 0, 9}));
  }
}

TEST_CASE("the position of an extreme agrees, with either rule for ties") {
  Random random(3);
  for (const DType dtype : arithmetic_dtypes()) {
    for (const Shape& shape : lines()) {
      check_all(all_searches, "gpu:arg_extreme", random.tensor(DType::kInt64, shape, -9, 9).to(dtype));
    }
  }
}

TEST_CASE("scans agree in both directions, also in place") {
  Random random(4);
  for (const DType dtype : arithmetic_dtypes()) {
    if (dtype == DType::kBool) continue;
    for (const Shape& shape : lines()) {
      check_all(all_scans, "gpu:scan", random_tensor(random, dtype, shape), random.coin());
    }
  }
}

TEST_CASE("softmax agrees where exp alone would overflow") {
  Random random(5);
  for (const DType dtype : kFloats) {
    for (const Shape& shape : lines()) {
      check_all(both_softmaxes, "gpu:softmax", random.tensor(dtype, shape, 1000, 1008), random.coin());
    }
  }
}

TEST_CASE("NaN and infinities along an axis have the same effect") {
  Random random(6);
  for (const double value : {kNan, kInf, -kInf}) {
    for (const Shape& shape : {Shape{300, 5, 1}, {7, 101, 3}, {3, 701, 2}, {2, 1001, 17}}) {
      CAPTURE(value);
      const Tensor x = sprinkled(random, shape, value);
      check_all(all_reductions, "gpu:Reduce", x);
      check_all(all_searches, "gpu:arg_extreme", x);
      check_all(both_softmaxes, "gpu:softmax", x);
    }
  }
}

TEST_CASE("layer norm agrees, and a large mean costs it no digits") {
  Random random(7);
  for (const DType dtype : kFloats) {
    for (const Int length : {1, 7, 48, 255, 768}) {
      const double mean = dtype == DType::kFloat32 ? 1000 : 0;
      const std::vector inputs{random.tensor(dtype, {3, 13, length}, mean - 1, mean + 1),
                               random.tensor(dtype, {length}), random.tensor(dtype, {length})};
      const Comparison how{.tolerance = tolerance_for(dtype, 4e-6), .optimize = random.coin()};
      CHECK(check_on_device(just(LayerNorm{1e-5}), inputs, how).count("gpu:layer_norm") == 1);
    }
  }
}

}  // namespace flatrun::test
