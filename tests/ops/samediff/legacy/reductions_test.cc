#include <cmath>
#include <numbers>

#include "tests/support/legacy.h"

namespace flatrun::test {
namespace {

using enum graph::OpFamily;
using std::numbers::ln2;

struct Row {
  Int number;
  std::string name;
  std::vector<double> expected;  // for each row of the input
  std::vector<double> parameters;
};

// Finds each op by its number alone, and by its name beside a wrong number.
void check_rows(graph::OpFamily family, const std::vector<Tensor>& inputs, DType result, const std::vector<Row>& rows) {
  for (const auto& [number, name, expected, parameters] : rows) {
    CAPTURE(number, name);
    graph::Node node{.family = family, .number = number, .floats = parameters, .axes = {-1}};
    check_close(legacy_op(node, inputs), tensor(result, {2}, expected));
    if (name.empty()) continue;
    node.op = name;
    node.number = 99;
    node.attributes = {{.name = "keepDims", .bools = {true}}};
    check_close(legacy_op(node, inputs), tensor(result, {2, 1}, expected));
  }
}

}  // namespace

TEST_CASE("float reductions follow their formulas, and make floats of integers") {
  check_rows(kReduceFloat, {i32({2, 2}, {3, -4, 0, 1})}, DType::kFloat32,
             {{0, "reduce_mean", {-0.5, 0.5}},
              {1, "amean", {3.5, 0.5}},
              {2, "reduce_norm1", {7, 1}},
              {3, "reduce_norm2", {5, 1}},
              {4, "reduce_normmax", {4, 1}},
              {5, "", {5, 1}},
              {6, "", {std::cbrt(91), 1}, {3}},
              {7, "reduce_sqnorm", {25, 1}}});
  check_rows(kReduceFloat, {f64({2, 2}, {0.5, 0.5, 0.25, 1})}, DType::kFloat64,
             {{8, "entropy", {ln2, ln2 / 2}},
              {9, "logentropy", {std::log(ln2), std::log(ln2 / 2)}},
              {10, "shannonentropy", {1, 0.5}}});
}

TEST_CASE("same-dtype reductions follow their formulas") {
  for (const DType dtype : {DType::kInt16, DType::kFloat16, DType::kFloat64}) {
    check_rows(kReduceSame, {tensor(dtype, {2, 2}, {3, -4, 0, 1})}, dtype,
               {{0, "reduce_sum", {-1, 1}},
                {1, "reduce_max", {3, 1}},
                {2, "reduce_min", {-4, 0}},
                {3, "reduce_prod", {-12, 0}},
                {4, "asum", {7, 1}},
                {5, "amax", {4, 1}},
                {6, "amin", {3, 0}}});
  }
}

TEST_CASE("counts are int64") {
  check_rows(kReduceLong, {f32({2, 3}, {0, 2, 3, 0, 0, -1})}, DType::kInt64,
             {{0, "countNonZero", {2, 1}}, {1, "countZero", {1, 2}}, {2, "match_condition", {1, 3}, {2, 0, 2}}});
}

TEST_CASE("bool reductions follow their formulas") {
  check_rows(kReduceBool, {f32({2, 2}, {0, 0, 0, 0.5})}, DType::kBool, {{0, "any", {0, 1}}});
  check_rows(kReduceBool, {f32({2, 2}, {0, kInf, kNan, -1})}, DType::kBool,
             {{1, "all", {0, 1}}, {4, "hasnan", {0, 1}}, {5, "hasinf", {1, 0}}});
  check_rows(kReduceBool, {bools({2, 0}, {})}, DType::kBool, {{0, "any", {0, 0}}, {1, "all", {1, 1}}});
}

TEST_CASE("index reductions give the first position, or -1 if nothing matches") {
  check_rows(kIndexReduce, {f32({2, 4}, {3, -5, 3, 1, 0, -1, -1, 1})}, DType::kInt64,
             {{0, "imax", {0, 3}},
              {1, "imin", {1, 1}},
              {2, "iamax", {1, 1}},
              {3, "iamin", {3, 0}},
              {4, "first_index", {0, -1}, {2, 0, 3}},
              {5, "last_index", {2, -1}, {2, 0, 3}}});
  check_rows(kIndexReduce, {f32({2, 0}, {})}, DType::kInt64,
             {{4, "first_index", {-1, -1}, {2, 0, 3}}, {5, "last_index", {-1, -1}, {2, 0, 3}}});
}

TEST_CASE("positions over several axes count in row-major order") {
  const Tensor x = f32({2, 2, 2}, {0, 9, 0, 0, 0, 0, 9, 0});
  for (const Int number : {0, 4, 5}) {
    check_equal(legacy_op({.family = kIndexReduce, .number = number, .floats = {9, 0, 10}, .axes = {2, 0}}, {x}),
                i64({2}, {1, 2}));
  }
}

TEST_CASE("reductions of two inputs follow their formulas") {
  check_rows(kReducePair, {f32({2, 2}, {3, 4, 1, 0}), f32({2, 2}, {6, 8, 0.5, 0})}, DType::kFloat32,
             {{0, "manhattan", {7, 0.5}},
              {1, "euclidean", {5, 0.5}},
              {3, "dot", {50, 0.5}},
              {4, "equals_with_eps", {2, 0}, {0, 0, 0.5}},
              {6, "jaccarddistance", {0.5, 0.5}},
              {7, "hammingdistance", {1, 0.5}}});
  check_rows(kReducePair, {f32({2, 2}, {3, 4, -2, 0}), f32({2}, {1, 0})}, DType::kFloat32,
             {{2, "cosinesimilarity", {0.6, -1}}, {5, "cosinedistance", {0.4, 2}}});
  check_error([] { legacy_op({.family = kReducePair}, {f32({2}, {1, 2}), f32({3}, {1, 2, 3})}); }, "does not match");
}

TEST_CASE("variance is corrected unless a property says otherwise") {
  const Tensor x = f64({2, 3}, {1, 3, 5, 2, 2, 2});
  check_rows(kSummaryStatistics, {x}, DType::kFloat64, {{0, "var", {4, 0}}, {1, "std", {2, 0}}});
  const graph::Node biased{
      .family = kSummaryStatistics, .axes = {1}, .attributes = {{.name = "biasCorrected", .bools = {false}}}};
  check_close(legacy_op(biased, {x}), f64({2}, {8.0 / 3, 0}));
}

TEST_CASE("an axes input wins over the node's list, and an empty one reduces nothing") {
  const Tensor x = counting(DType::kInt32, {2, 2});
  const graph::Node whole{.family = kReduceSame, .axes = {2147483647}};
  check_equal(legacy_op(whole, {x}), i32({}, {6}));
  check_equal(legacy_op({.family = kReduceSame, .bools = {true, true}}, {x}), i32({1, 1}, {6}));
  check_equal(legacy_op(whole, {x, i32({}, {0})}), i32({2}, {2, 4}));
  check_equal(legacy_op(whole, {x, i32({0}, {})}), x);
  check_error([&] { legacy_op(whole, {x, i32({}, {2})}); }, "axis");
}

TEST_CASE("a probability of 0 adds nothing to an entropy") {
  check_rows(kReduceFloat, {f32({2, 3}, {0.5, 0, 0.5, 0, 1, 0})}, DType::kFloat32,
             {{8, "entropy", {ln2, 0}}, {10, "shannonentropy", {1, 0}}});
}

}  // namespace flatrun::test
