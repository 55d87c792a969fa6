#include "runtime/passes/strided.h"

#include <algorithm>

#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;
using runtime::passes::Strided;

// Any shape with this many elements.
Shape random_factors(Random& random, Int count) {
  Shape shape(random.integer(1, 4), 1);
  for (Int prime = 2; count > 1; ++prime) {
    for (; count % prime == 0; count /= prime) shape[random.integer(0, std::ssize(shape) - 1)] *= prime;
  }
  return shape;
}

Value random_move(Random& random, Value x) {
  const Int axis = random.integer(0, x.rank() - 1);
  switch (random.integer(0, 3)) {
    case 0:
      return reshape(x, random_factors(random, x.size()));
    case 1:
      return move_axis(x, axis, random.integer(0, x.rank() - 1));
    case 2: {
      std::vector<Range> ranges = whole_ranges(x);
      const Int step = random.integer(1, 2) * (random.coin() ? 1 : -1);
      ranges[axis] = clamped_range(x.extent(axis), random.integer(0, x.extent(axis) - 1), step * 1000, step);
      return slice(x, ranges);
    }
    default: {
      Shape shape = join(Shape(random.integer(0, 1), 2), x.shape());
      std::ranges::replace(shape, 1, random.integer(1, 2));
      return broadcast_to(x, shape);
    }
  }
}

std::vector<double> read_through(const Strided& view, const std::vector<double>& source) {
  std::vector<double> elements;
  for (Int position = 0; position < element_count(view.shape); ++position) {
    Int offset = view.offset;
    for (Int axis = std::ssize(view.shape) - 1, rest = position; axis >= 0; rest /= view.shape[axis--]) {
      offset += rest % view.shape[axis] * view.strides[axis];
    }
    elements.push_back(source.at(offset));
  }
  return elements;
}

}  // namespace

TEST_CASE("a traced view has the elements that moving them gives") {
  Random random(1);
  int traced_to_the_input = 0;
  constexpr int kTrials = 1000;
  for (int trial = 0; trial < kTrials; ++trial) {
    Strided view;
    const Formula moves = [&](const Values& x) {
      Value y = x[0];
      for (Int steps = random.integer(1, 6); steps > 0; --steps) y = random_move(random, y);
      view = Strided::trace(y);
      traced_to_the_input += view.source.is(x[0]) ? 1 : 0;
      return Values{y, view.source};
    };
    const Tensor input = counting(DType::kFloat32, random.shape(random.integer(1, 4), 6));
    const std::vector results = run_formula(moves, {input}, {.threads = 1, .optimize = false}).results;
    CAPTURE(trial, view.shape, view.strides, view.offset);
    REQUIRE(view.shape == results[0].shape());
    REQUIRE(read_through(view, numbers(results[1])) == numbers(results[0]));
  }
  CHECK(traced_to_the_input > kTrials / 2);
  CHECK(traced_to_the_input < kTrials);
}

TEST_CASE("a view is reshaped only across axes that are evenly spaced") {
  const Strided view{.shape = {2, 3, 4}, .strides = {100, 8, 2}};
  const auto strides = [&](const Shape& shape) { return view.reshaped(shape).value_or(Strided{}).strides; };
  CHECK(strides({2, 12}) == Ints{100, 2});
  CHECK(strides({2, 2, 1, 6}) == Ints{100, 12, 0, 2});
  CHECK_FALSE(view.reshaped({6, 4}));
  CHECK_FALSE(view.reshaped({3, 8}));
}

}  // namespace flatrun::test
