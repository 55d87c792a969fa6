#include <algorithm>
#include <array>

#include "ops/primitives/chain.h"
#include "tests/device/support/compare.h"

namespace flatrun::test {
namespace {

using namespace ops;

#define FLATRUN_UNARY(name) UnaryOp::k##name,
#define FLATRUN_BINARY(name) BinaryOp::k##name,
constexpr std::array kUnaryOps{FLATRUN_UNARY_OPS(FLATRUN_UNARY)};
constexpr std::array kBinaryOps{FLATRUN_BINARY_OPS(FLATRUN_BINARY)};

// A vector that is too long to be left on the host.
Tensor edge_values(Random& random, DType dtype) {
  if (is_float(dtype)) {
    std::vector<double> values{kNan};
    for (const double x :
         {0., 1e-40, 1e-7, .5, 1., 1.5, 2., 2.5, 3., 20., 100., 255.5, 65520., 3e9, 1e19, 1e30, kInf}) {
      values.insert(values.end(), {x, -x});
    }
    while (values.size() < 101) values.push_back(random.uniform(-4, 4));
    return tensor(dtype, {std::ssize(values)}, values);
  }
  Ints values{INT64_MIN, INT64_MAX};
  for (const int bits : {1, 3, 4, 5, 6, 7, 8, 15, 16, 31, 32, 53}) {
    for (const Int x : {(Int{1} << bits) - 1, Int{1} << bits, (Int{1} << bits) + 1})
      values.insert(values.end(), {x, -x});
  }
  values.push_back(0);
  return Tensor::of({std::ssize(values)}, values).to(dtype);
}

Tensor without_integer_zeros(const Tensor& x) {
  if (is_float(x.dtype())) return x;
  Tensor wide = x.to(DType::kInt64).clone();
  std::ranges::replace(wide.values<Int>(), 0, 1);
  return wide.to(x.dtype());
}

Shape broadcasting_to(Random& random, const Shape& shape) {
  if (random.coin()) return shape;
  Shape smaller(shape.begin() + random.integer(0, std::ssize(shape)), shape.end());
  for (Int& extent : smaller) extent = random.coin() ? 1 : extent;
  return smaller;
}

// Of correctly rounded operations only, since a long chain could magnify any difference.
Chain random_chain(Random& random, int inputs, Int length) {
  using enum UnaryOp;
  constexpr std::array kFunctions{kAbs, kNegate, kRelu, kClip, kLeakyRelu};
  Chain chain;
  for (Int i = 0; i < length; ++i) {
    const auto operand = static_cast<int>(random.integer(i == 0 ? 0 : Chain::kItself, inputs - 1));
    chain.links.push_back({{kFunctions[random.integer(0, 4)], -0.5, 0.75},
                           static_cast<BinaryOp>(random.integer(0, static_cast<Int>(BinaryOp::kMinimum))),
                           operand,
                           random.coin()});
  }
  return chain;
}

}  // namespace

TEST_CASE("every function agrees, also on infinities and NaN") {
  Random random(1);
  const Formula all = [](const Values& x) {
    Values results;
    for (const UnaryOp op : kUnaryOps) results.push_back(emit(Unary{op, 0.3, 0.7}, x));
    return results;
  };
  for (const DType dtype : kFloats) {
    const Outcome outcome = check_on_device(all, {edge_values(random, dtype)}, {tolerance_for(dtype, 2e-6)});
    CHECK(outcome.count("gpu:") == std::ssize(kUnaryOps));
  }
}

TEST_CASE("every binary op agrees on every pair of edge values") {
  using enum BinaryOp;
  Random random(2);
  for (const DType dtype : arithmetic_dtypes()) {
    const Formula all = [](const Values& x) {
      Values results;
      for (const BinaryOp op : kBinaryOps) {
        const Value right = op == kDivide || op == kTruncMod || op == kFloorMod ? x[2] : x[1];
        if (accepts(Binary{op}, {x[0].type(), right.type()})) results.push_back(emit(Binary{op}, {x[0], right}));
      }
      return results;
    };
    const Tensor edges = edge_values(random, dtype);
    const Outcome outcome =
        check_on_device(all, {edges.reshaped({edges.shape()[0], 1}), edges, without_integer_zeros(edges)},
                        {tolerance_for(dtype, 2e-6)});
    CHECK(outcome.count("gpu:") >= (dtype == DType::kBool ? 7 : 14));
  }
}

TEST_CASE("a chain agrees for any links and broadcasts, also in place") {
  Random random(3);
  for (int trial = 0; trial < 60; ++trial) {
    const DType dtype = kFloats[trial % 3 / 2];
    const Shape shape = random.shape(random.integer(0, 4), 9);
    const int count = 1 + trial % Chain::kMostInputs;
    const Chain chain = random_chain(random, count, 1 + trial % Chain::kMostLinks);
    std::vector<Tensor> inputs;
    for (int i = 0; i < count; ++i) inputs.push_back(random.tensor(dtype, broadcasting_to(random, shape)));
    CAPTURE(trial, shape);
    const Outcome outcome = check_on_device(just(chain), inputs, {.optimize = random.coin()});
    CHECK(outcome.count("gpu:" + chain.describe()) == 1);
  }
}

TEST_CASE("select agrees for every dtype, with any broadcasts") {
  Random random(4);
  for (const DType dtype : numeric_dtypes()) {
    const Shape shape{5, 7, 9};
    std::vector inputs{random.tensor(DType::kBool, broadcasting_to(random, shape)), random_tensor(random, dtype, shape),
                       random_tensor(random, dtype, broadcasting_to(random, shape))};
    if (random.coin()) std::swap(inputs[1], inputs[2]);
    CHECK(check_on_device(just(Select{}), inputs, {.optimize = random.coin()}).count("gpu:select") == 1);
  }
}

TEST_CASE("every dtype is cast to every other") {
  Random random(5);
  const Formula all = [](const Values& x) {
    Values results;
    for (const DType to : numeric_dtypes()) results.push_back(emit(Cast{to}, x));
    return results;
  };
  for (const DType from : numeric_dtypes()) {
    CAPTURE(to_string(from));
    CHECK(check_on_device(all, {edge_values(random, from)}).count("gpu:cast") == std::ssize(numeric_dtypes()));
  }
}

}  // namespace flatrun::test
