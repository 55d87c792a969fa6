// Elementwise arithmetic as one pass. Every case compares its results with the unoptimised program's.
#include <catch2/generators/catch_generators.hpp>

#include "ops/primitives/chain.h"
#include "tests/support/cpu.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;
using Names = std::vector<std::string>;

// What each kernel does, without its instruction set.
Names passes(const std::vector<Shape>& shapes, const Formula& formula, DType dtype = DType::kFloat32) {
  Random random(1);
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) inputs.push_back(random.tensor(dtype, shape, 1, 3));
  Names names = check_against_plain(formula, inputs, SIZE_MAX, dtype == DType::kFloat64 ? 1e-14 : 2e-5).kernels;
  for (std::string& name : names) name.erase(0, name.rfind(':') + 1);
  return names;
}

}  // namespace

TEST_CASE("a link may take the value on either side or on both") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const DType dtype = GENERATE(DType::kFloat32, DType::kFloat64);
  const Shape shape = GENERATE(Shape{}, Shape{1, 1}, Shape{7}, Shape{3, 7001});
  const Formula formula = [](const Values& x) { return Values{log(square(x[1] / (5 - tanh(x[0]))) + x[0]) - x[1]}; };
  CHECK(passes({shape, shape}, formula, dtype) == Names{"Tanh+Subtract+Divide+Multiply+Add+Log+Subtract"});
}

TEST_CASE("the inputs of a chain broadcast") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Shape whole = random.shape(random.integer(1, 4), trial % 2 == 0 ? 4 : 19);
    // The first two inputs have the whole shape between them.
    std::vector<Shape> shapes(4, whole);
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
      for (const Int input : {random.integer(0, 1), Int{2}, Int{3}})
        shapes[input][axis] = random.coin() ? 1 : whole[axis];
    }
    shapes[3].erase(shapes[3].begin(), shapes[3].begin() + random.integer(0, std::ssize(whole)));
    CAPTURE(shapes);
    const Formula formula = [](const Values& x) { return Values{x[3] - pow(x[0] / x[1], x[2])}; };
    CHECK(passes(shapes, formula) == Names{"Divide+Power+Subtract"});
  }
}

TEST_CASE("a chain may overwrite an input that its last link reads") {
  const Formula formula = [](const Values& x) {
    const Value y = flip(x[0], {0});
    return Values{exp(y * 0.5) - y};
  };
  const Outcome outcome = check_against_plain(formula, {Random(3).f32({5000})});
  CHECK(outcome.ran_simd("Multiply+Exp+Subtract"));
  CHECK(outcome.arena_bytes == 0);
}

TEST_CASE("a value that is broadcast, wanted or read again ends its chain") {
  const std::vector<Shape> shapes{{4, 5}, {5}};
  CHECK(passes(shapes, [](const Values& x) { return Values{tanh(exp(-x[1]) * x[0])}; }) ==
        Names{"Negate+Exp", "Multiply+Tanh"});
  const auto with_middle = [&](const std::function<Values(Value)>& rest) {
    return passes(shapes, [&](const Values& x) { return rest(exp(-x[0])); });
  };
  CHECK(with_middle([](Value y) { return Values{y, abs(tanh(y))}; }) == Names{"Negate+Exp", "Tanh+Abs"});
  CHECK(with_middle([](Value y) { return Values{tanh(y) - y}; }) == Names{"Negate+Exp", "Tanh+Subtract"});
}

TEST_CASE("comparisons and integers are no links") {
  CHECK(passes({{9}}, [](const Values& x) { return Values{exp(-x[0]) < 0.2}; }) == Names{"Negate+Exp", "Less"});
  CHECK(passes({{9}}, [](const Values& x) { return Values{x[0] * 3 - 1}; }, DType::kInt32).size() == 2);
}

TEST_CASE("a chain with too many links or inputs is cut") {
  const auto of_links = [](int count) {
    return passes({{9}}, [=](const Values& x) {
      Value y = x[0];
      for (int i = 0; i < count; ++i) y = tanh(y);
      return Values{y};
    });
  };
  CHECK(of_links(Chain::kMostLinks).size() == 1);
  CHECK(of_links(Chain::kMostLinks + 1).size() == 2);
  const auto of_inputs = [](int count) {
    return passes(std::vector<Shape>(count, {9}), [](const Values& x) {
      Value y = x[0];
      for (const Value term : x) y = term - y;
      return Values{y};
    });
  };
  CHECK(of_inputs(Chain::kMostInputs - 1).size() == 1);  // the first input counts twice
  CHECK(of_inputs(Chain::kMostInputs).size() == 2);
}

}  // namespace flatrun::test
