#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/tensors.h"

namespace flatrun::test {

namespace {

using enum DType;

void check_results(const std::vector<Tensor>& found, const std::vector<Tensor>& expected,
                   Place place = Place::current()) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) check_equal(found[i], expected[i], place);
}

// top_k of a matrix, by a stable sort of each row.
std::vector<Tensor> sorted_top_k(const Tensor& x, std::int64_t k) {
  const std::vector<double> elements = numbers(x);
  std::vector<double> values;
  std::vector<double> positions;
  for (auto row = elements.begin(); row != elements.end(); row += x.shape()[1]) {
    std::vector<int> order(x.shape()[1]);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](int a, int b) { return !std::isnan(row[b]) && !(row[a] <= row[b]); });
    for (const int position : std::span(order).first(k)) {
      values.push_back(row[position]);
      positions.push_back(position);
    }
  }
  return {tensor(x.dtype(), {x.shape()[0], k}, values), i64({x.shape()[0], k}, positions)};
}

}  // namespace

TEST_CASE("top_k keeps equal values apart, the earlier first") {
  const Tensor x = i32({5}, {3, 7, -1, 3, 7});
  check_results(evaluate("top_k", {x}), {i32({1}, {7}), i64({1}, {1})});
  check_results(evaluate("top_k", {x, i32({}, {3})}, {.ints = {1}}), {i32({3}, {7, 7, 3}), i64({3}, {1, 4, 0})});
  check_results(evaluate("top_k", {x}, {.ints = {3}, .bools = {false}}), {i32({3}, {3, 7, 7}), i64({3}, {0, 1, 4})});
  check_results(evaluate("top_k", {x}, {.ints = {0}}), {i32({0}, {}), i64({0}, {})});
  check_refused("top_k", {x}, {.ints = {6}}, "cannot take the top 6 of 5");
  check_refused("top_k", {i32({}, {1})}, {}, "axis");
}

TEST_CASE("top_k ranks NaN above infinity, and both zeros alike") {
  check_results(evaluate("top_k", {f32({6}, {-kInf, -0.0, kNan, 0, kInf, -kNan})}, {.ints = {6}}),
                {f32({6}, {kNan, kNan, kInf, 0, 0, -kInf}), i64({6}, {2, 5, 4, 1, 3, 0})});
}

TEST_CASE("top_k agrees with a full sort") {
  Random random(1);
  std::vector<Tensor> inputs{counting(kFloat32, {2, 500}), random.f32({16, 2500}), random.f64({3, 301})};
  for (double& element : inputs.back().values<double>()) element = element > 0.9 ? kNan : element;
  for (const DType dtype : numeric_dtypes()) inputs.push_back(random.tensor(dtype, {2, 333}, -100, 100));
  for (const Tensor& x : inputs) {
    for (const int k : {1, 7, 40, 300}) {
      CAPTURE(to_string(x.type()), k);
      check_results(evaluate("top_k", {x}, {.ints = {k}}), sorted_top_k(x, k));
    }
  }
}

TEST_CASE("unique lists values by first appearance") {
  for (const DType dtype : numeric_dtypes()) {
    check_results(evaluate("unique_with_counts", {tensor(dtype, {2, 2}, {1, 0, 1, 1})}),
                  {tensor(dtype, {2}, {1, 0}), i64({4}, {0, 1, 0, 0}), i64({2}, {3, 1})});
  }
  check_results(evaluate("unique", {f32({4}, {kNan, 0, -0.0, kNan})}),
                {f32({3}, {kNan, 0, kNan}), i64({4}, {0, 1, 1, 2})});
  check_results(evaluate("unique_with_counts", {f32({0}, {})}), {f32({0}, {}), i64({0}, {}), i64({0}, {})});
}

TEST_CASE("unique finds every repeat in a long input") {
  const Tensor values = counting(kInt64, {5000});
  const Tensor x = op("tile", {values}, {.ints = {3}});
  check_results(evaluate("unique", {x}), {values, x});
}

TEST_CASE("a model follows the length of unique from run to run") {
  const Model model = GraphBuilder().input("x", kInt32).op("unique", {"x"}, {"values", "groups"}).build();
  check_equal(model.run({{"x", i32({3}, {4, 4, 4})}}).at("values"), i32({1}, {4}));
  check_equal(model.run({{"x", i32({3}, {4, 2, 4})}}).at("values"), i32({2}, {4, 2}));
}

TEST_CASE("listdiff keeps order and repeats") {
  const Tensor x = f64({5}, {3, 1, 3, 2, 5});
  check_results(evaluate("listdiff", {x, f64({3}, {5, 9, 1})}), {f64({3}, {3, 3, 2}), i64({3}, {0, 2, 3})});
  check_results(evaluate("listdiff", {x, f64({0}, {})}), {x, counting(kInt64, {5})});
  check_results(evaluate("listdiff", {x, x}), {f64({0}, {}), i64({0}, {})});
  check_refused("listdiff", {x, i32({1}, {1})}, {}, "int32");
}

TEST_CASE("bincount counts or sums weights, within the lengths that it is given") {
  const Tensor values = i32({4}, {1, 3, 1, 0});
  check_equal(op("bincount", {values}), i32({4}, {1, 2, 0, 1}));
  check_equal(op("bincount", {values}, {.ints = {5}}), i32({5}, {1, 2, 0, 1, 0}));
  check_equal(op("bincount", {values}, {.ints = {0, 2, 10}}), i64({2}, {1, 2}));
  check_equal(op("bincount", {values, f32({4}, {0.5, 2, 1, 4})}), f32({4}, {4, 1.5, 0, 2}));
  check_equal(op("bincount", {values, i64({}, {3}), i64({}, {3})}), i64({3}, {1, 2, 0}));
  check_equal(op("bincount", {i32({0}, {})}, {.ints = {2}}), i32({2}, {0, 0}));
  check_refused("bincount", {i32({2}, {1, -1})}, {}, "index -1 is out of range");
  check_refused("bincount", {values, f32({2}, {1, 1})}, {}, "cannot broadcast");
}

TEST_CASE("histogram has bins of real width, even for integers") {
  check_equal(op("histogram", {i32({4}, {0, 1, 2, 3})}, {.ints = {2}}), i64({2}, {2, 2}));
  check_equal(op("histogram", {f32({2}, {5, 5})}, {.ints = {3}}), i64({3}, {2, 0, 0}));
  check_equal(op("histogram", {f32({0}, {})}, {.ints = {2}}), i64({2}, {0, 0}));
  check_refused("histogram", {f32({1}, {5})}, {.ints = {0}}, "must be positive");
}

TEST_CASE("confusion_matrix adds up repeated pairs") {
  const Tensor labels = i32({3}, {1, 0, 1});
  const Tensor predictions = i32({3}, {0, 0, 0});
  check_equal(op("confusion_matrix", {labels, predictions}), i64({2, 2}, {1, 0, 2, 0}));
  check_equal(op("confusion_matrix", {labels, predictions, f32({3}, {0.5, 2, 1})}, {.dtypes = {kFloat32}}),
              f32({2, 2}, {2, 0, 1.5, 0}));
  check_refused("confusion_matrix", {labels, predictions}, {.ints = {1}}, "index 1 is out of range");
  check_refused("confusion_matrix", {labels, i32({1}, {0})}, {}, "must have the shape");
}

TEST_CASE("in_top_k breaks ties as top_k does") {
  const Tensor predictions = f32({3, 3}, {1, 5, 5, 1, 5, 5, 9, 0, 0});
  check_equal(op("in_top_k", {predictions, i32({3}, {1, 2, 7})}, {.ints = {1}}), bools({3}, {1, 0, 0}));
  check_equal(op("in_top_k", {predictions, i32({3}, {0, 2, 2})}, {.ints = {4}}), bools({3}, {1, 1, 1}));
  check_refused("in_top_k", {predictions, i32({2}, {0, 0})}, {.ints = {1}}, "a target for each row");
}

TEST_CASE("nth_element counts from either end of each sorted row") {
  const Tensor x = i32({2, 4}, {4, 1, 3, 2, 7, 7, 5, 9});
  check_equal(op("nth_element", {x, i32({}, {1})}), i32({2}, {2, 7}));
  check_equal(op("nth_element", {x, i32({1}, {0})}, {.ints = {1}}), i32({2}, {4, 9}));
  check_refused("nth_element", {x, i32({}, {4})}, {}, "index 4");
}

TEST_CASE("histogram_fixed_width counts outliers in the end bins") {
  const Tensor range = f32({2}, {0, 3});
  check_equal(op("histogram_fixed_width", {f32({6}, {-kInf, 0.5, 1, 2.5, 3, 99}), range}, {.ints = {3}}),
              i64({3}, {2, 1, 3}));
  CHECK(op("histogram_fixed_width", {f32({0}, {}), range}).shape() == Shape{100});
  // The width 11 / 3 is cut to 3.
  check_equal(op("histogram_fixed_width", {i32({3}, {2, 3, 6}), i32({2}, {0, 11}), i32({}, {3})}), i64({3}, {1, 1, 1}));
  check_refused("histogram_fixed_width", {range, f32({2}, {1, 1})}, {}, "greater upper bound");
}

}  // namespace flatrun::test
