// An op on 16-bit floats gives its float32 result, rounded once.
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

Tensor f16(const Shape& shape, const std::vector<double>& values) { return tensor(DType::kFloat16, shape, values); }

Value as_one_op(Value x, const std::function<Value(Value)>& steps) {
  const Program::OpScope scope(x.program());
  return steps(x);
}

Tensor result_of(const std::function<Value(Value)>& steps, const Tensor& input) {
  return check_against_plain([&](const Values& x) { return Values{as_one_op(x[0], steps)}; }, {input}).results[0];
}

}  // namespace

TEST_CASE("nothing overflows between an op's steps, also where they move elements") {
  const Tensor x = f16({2, 2}, {300, 400, -3000, 4000});
  check_equal(result_of([](Value y) { return norm2(y, {1}); }, x), f16({2, 1}, {500, 5000}));
  check_equal(result_of([](Value y) { return sqrt(concat({transposed(y * y), abs(y) * 0}, 0)); }, x),
              f16({4, 2}, {300, 3000, 400, 4000, 0, 0, 0, 0}));
}

TEST_CASE("an op's numbers and counts keep their range") {
  const Tensor x = f16({2}, {0, 2});
  check_equal(result_of([](Value y) { return y * 1e9 * 1e-9; }, x), x);
  check_equal(result_of([](Value y) { return y / (y + 1e-12); }, x), f16({2}, {0, 1}));
  check_equal(result_of([](Value y) { return cast(int64s(y.program(), {100000}), y.dtype()) / (y + 2); }, x),
              f16({2}, {50000, 25000}));
}

TEST_CASE("a number is rounded to be compared with stored ones") {
  const Tensor x = f16({2}, {0.1, 0.2});
  check_equal(result_of([](Value y) { return equal(y, 0.1); }, x), bools({2}, {1, 0}));
  check_equal(result_of([](Value y) { return y * 1e6 < 1.5e5; }, x), bools({2}, {1, 0}));
}

TEST_CASE("results are rounded where an op asks for it, and between ops unless optimised") {
  const Tensor x = f16({1}, {300});
  const Formula two_ops = [](const Values& y) { return Values{as_one_op(as_one_op(y[0], square), ops::sqrt)}; };
  check_equal(run_formula(two_ops, {x}, {.optimize = false}).results[0], f16({1}, {kInf}));
  check_equal(run_formula(two_ops, {x}, {}).results[0], x);
  check_equal(result_of([](Value y) { return sqrt(y.program().keep_rounded(y * y)); }, x), f16({1}, {kInf}));
}

TEST_CASE("SameDiff's ops of several steps round once") {
  const DType half = GENERATE(DType::kFloat16, DType::kBFloat16);
  const auto [name, count] = GENERATE(table<std::string, int>(
      {{"squaredsubtract", 2}, {"tanh_bp", 2}, {"sigmoid_bp", 2}, {"softmax_bp", 2}, {"cube", 1}, {"l2_loss", 1}}));
  CAPTURE(name, to_string(half));
  Random random(1);
  std::vector<Tensor> narrow;
  std::vector<Tensor> wide;
  for (int i = 0; i < count; ++i) {
    wide.push_back(narrow.emplace_back(random.tensor(half, {4, 50}, -3, 3)).to(DType::kFloat32));
  }
  check_equal(op(name, narrow), op(name, wide).to(half));
}

}  // namespace flatrun::test
