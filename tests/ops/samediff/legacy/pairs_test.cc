#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/support/legacy.h"

namespace flatrun::test {
namespace {

using enum graph::OpFamily;
using std::abs, std::exp, std::trunc;

struct Id {
  Int number = -1;
  std::string name;
};

struct Row {
  Id scalar;
  Id broadcast;
  Id pairwise;
  double (*formula)(double x, double y);
  std::vector<double> parameters;
};

// x is [3, 3], and y has a value for each row.
struct Operands {
  std::vector<double> x{-7, -1.5, 2, 0, 3, 5, 7.5, -2, 1};
  std::vector<double> y{2, -2, 3.5};
};

// Finds each op by its number alone, and by its name beside a wrong number.
void check_op(graph::Node node, const Id& id, const std::vector<Tensor>& inputs, const Tensor& expected) {
  if (id.number < 0) return;
  CAPTURE(node.family, id.number, id.name);
  node.number = id.number;
  check_close(legacy_op(node, inputs), expected, 1e-12);
  if (id.name.empty()) return;
  node.op = id.name;
  node.number = 99;
  check_close(legacy_op(node, inputs), expected, 1e-12);
}

void check_rows(const std::vector<Row>& rows, const Operands& operands = {}, DType result = DType::kFloat64) {
  const bool compares = result == DType::kBool;
  const Tensor x = f64({3, 3}, operands.x);
  const std::vector<double> first_only(9, operands.y[0]);
  std::vector<double> by_row;
  for (const double y : operands.y) by_row.insert(by_row.end(), 3, y);
  for (const Row& row : rows) {
    const auto expected = [&](const std::vector<double>& y) {
      std::vector<double> values(y.size());
      std::ranges::transform(operands.x, y, values.begin(), row.formula);
      return tensor(result, {3, 3}, values);
    };
    const auto scalar = graph::store(f64({}, {operands.y[0]}));
    check_op({.family = compares ? kScalarBool : kScalar, .floats = row.parameters, .scalar = scalar}, row.scalar, {x},
             expected(first_only));
    check_op({.family = compares ? kBroadcastBool : kBroadcast,
              .floats = row.parameters,
              .attributes = {{.name = "dimension", .ints = {0}, .ints_are_32_bit = true}}},
             row.broadcast, {x, f64({3}, operands.y)}, expected(by_row));
    for (const auto family : {compares ? kPairwiseBool : kPairwise, compares ? kTransformBool : kTransformSame}) {
      check_op({.family = family, .floats = row.parameters}, row.pairwise, {x, f64({3, 3}, by_row)}, expected(by_row));
    }
  }
}

double floor_mod(double x, double y) { return x - y * std::floor(x / y); }
double second(double /*x*/, double y) { return y; }
double relative_error(double x, double y) { return x == 0 && y == 0 ? 0 : abs(x - y) / (abs(x) + abs(y)); }

}  // namespace

TEST_CASE("arithmetic follows its formulas in all three families") {
  const auto squared = [](double x, double y) { return (x - y) * (x - y); };
  check_rows({
      {{0, "add_scalar"}, {0, "broadcastadd"}, {0}, [](double x, double y) { return x + y; }},
      {{1, "sub_scalar"}, {1, "broadcastsub"}, {6}, [](double x, double y) { return x - y; }},
      {{2, "mul_scalar"}, {2, "broadcastmul"}, {3}, [](double x, double y) { return x * y; }},
      {{3, "div_scalar"}, {3, "broadcastdiv"}, {2}, [](double x, double y) { return x / y; }},
      {{4, "rdiv_scalar"}, {4, "broadcastrdiv"}, {11}, [](double x, double y) { return y / x; }},
      {{5, "rsub_scalar"}, {5, "broadcastrsub"}, {5}, [](double x, double y) { return y - x; }},
      {{6, "max_scalar"},
       {14, "broadcast_max"},
       {7, "max_pairwise"},
       [](double x, double y) { return std::max(x, y); }},
      {{13, "scalar_min"},
       {13, "broadcast_min"},
       {8, "min_pairwise"},
       [](double x, double y) { return std::min(x, y); }},
      {{14, "set_scalar"}, {6, "broadcastcopy"}, {1, "copy"}, second},
      {{14, "setvalorless_scalar"}, {}, {9, "set"}, second},
      {{22}, {17}, {20}, squared},
      {{44}, {}, {}, squared},
      {{24}, {16, "broadcast_amax"}, {34, "amax_pairwise"}, [](double x, double y) { return abs(x) > abs(y) ? x : y; }},
      {{25}, {15, "broadcast_amin"}, {35, "amin_pairwise"}, [](double x, double y) { return abs(x) < abs(y) ? x : y; }},
      {{26}, {26}, {16}, [](double x, double y) { return std::atan2(y, x); }},
      {{31, "pow"}, {7}, {4, "pow_pairwise"}, [](double x, double y) { return std::pow(x, y); }},
      {{32, "_powderivative"}, {34}, {31}, [](double x, double y) { return y * std::pow(x, y - 1); }},
      {{45}, {}, {}, [](double x, double y) { return std::pow(y, x); }},
      {{}, {}, {10, "axpy"}, [](double x, double y) { return 3 * x + y; }, {3}},
      {{}, {}, {32}, [](double x, double y) { return exp(y) - x * y; }},
      {{},
       {},
       {33},
       [](double x, double y) {
         return exp(y) - x * y + (x == 0 ? 0 : x * std::log(x) - x + std::log(2 * std::numbers::pi * x) / 2);
       }},
  });
}

TEST_CASE("quotients and remainders round each in their own way") {
  check_rows({
      {{15}, {22}, {23}, floor_mod},
      {{16}, {20}, {21}, [](double x, double y) { return std::fmod(trunc(y), trunc(x)); }},
      {{17, "remainder_scalar"}, {}, {14, "remainder"}, [](double x, double y) { return std::remainder(x, y); }},
      {{18, "fmod_scalar"}, {}, {15, "fmod"}, [](double x, double y) { return std::fmod(x, y); }},
      {{19}, {23}, {17}, [](double x, double y) { return trunc(trunc(x) / trunc(y)); }},
      {{43}, {}, {36}, [](double x, double y) { return std::fmod(trunc(x), trunc(y)); }},
      {{20}, {19}, {18}, [](double x, double y) { return std::floor(x / y); }},
      {{21}, {18}, {19}, floor_mod},
  });
  check_equal(legacy_op({.family = kPairwise, .number = 14}, {i32({2}, {5, 7}), i32({2}, {2, 2})}), i32({2}, {1, -1}));
}

TEST_CASE("ops that treat zeros specially do so") {
  const auto divide_or_zero = [](double x, double y) { return y == 0 ? 0 : x / y; };
  const std::vector<Row> rows{
      {{23}, {21}, {22}, divide_or_zero},
      {{46}, {31}, {38}, divide_or_zero},
      {{27}, {27}, {27}, [](double x, double y) -> double { return static_cast<int>(x) | static_cast<int>(y); }},
      {{28}, {28}, {28}, [](double x, double y) -> double { return static_cast<int>(x) ^ static_cast<int>(y); }},
      {{29}, {29}, {29}, [](double x, double y) -> double { return x == 0 || y == 0; }},
      {{30}, {30}, {30}, [](double x, double y) -> double { return static_cast<int>(x) & static_cast<int>(y); }},
      {{}, {}, {24, "RelativeError"}, relative_error},
      {{},
       {},
       {25, "BinaryRelativeError"},
       [](double x, double y) -> double { return relative_error(x, y) > 0.4; },
       {0.4}},
      {{},
       {},
       {26, "BinaryMinimalRelativeError"},
       [](double x, double y) -> double { return relative_error(x, y) > 0.4 && abs(x - y) >= 5; },
       {0.4, 5}},
  };
  check_rows(rows, {.y = {2, 0, 3.5}});
}

TEST_CASE("replacements test the operand that their definition names") {
  check_rows({{{37, "replace_nans"}, {}, {37}, [](double x, double y) { return std::isnan(x) ? y : x; }}},
             {.x = {kNan, 1, kInf, 2, kNan, 3, 4, 5, kNan}});
  check_rows({
      {{33}, {}, {12, "cas"}, [](double x, double y) { return y > 1 ? y : x; }, {1, 0, 0, 3}},
      {{33}, {}, {12, "cas"}, [](double x, double y) { return abs(x) >= 3 ? y : x; }, {3, 0, 0, 12}},
      {{}, {}, {13, "car"}, [](double x, double y) { return x > 1 ? y : x; }, {1, 0, 0, 3}},
  });
}

TEST_CASE("the incomplete gamma functions take the shape first") {
  check_rows({{{47}, {32}, {39}, [](double, double y) { return 1 - exp(-y); }},
              {{48}, {33}, {40}, [](double, double y) { return exp(-y); }}},
             {.x = std::vector<double>(9, 1), .y = {0.5, 2, 4}});
}

TEST_CASE("scalar activations follow their formulas") {
  const auto step = [](double x, double y) -> double { return x > y; };
  check_rows({
      {{7}, {}, {}, [](double x, double y) { return x >= 0 ? x : y * (exp(x) - 1); }},
      {{8}, {}, {}, [](double x, double y) { return x >= 0 ? 1 : y * exp(x); }},
      {{34}, {}, {}, [](double x, double y) { return x * (1 - y) + y / 2; }},
      {{35, "leakyrelu"}, {}, {}, [](double x, double y) { return x < 0 ? y * x : x; }},
      {{36, "leakyreluderivative"}, {}, {}, [](double x, double y) { return x >= 0 ? 1 : y; }},
      {{38, "log_x"}, {}, {}, [](double x, double y) { return std::log(x) / std::log(y); }},
      {{39, "relu"}, {}, {}, [](double x, double y) { return std::max(x, y); }},
      {{40, "relu6"}, {}, {}, [](double x, double y) { return std::clamp(x, y, 6.0); }},
      {{41, "step"}, {}, {}, step},
      {{42}, {}, {}, [](double x, double y) { return std::clamp(x, -y, y); }},
      {{49}, {}, {}, step},
  });
}

TEST_CASE("comparisons follow their formulas in all three families") {
  const auto differs = [](double x, double y) -> double { return x != y; };
  const auto at_most = [](double x, double y) -> double { return x <= y; };
  const std::vector<Row> rows{
      {{0, "equals_scalar"}, {0, "broadcast_equalto"}, {0}, [](double x, double y) -> double { return x == y; }},
      {{1, "greaterthan_scalar"},
       {1, "broadcast_greaterthan"},
       {1},
       [](double x, double y) -> double { return x > y; }},
      {{2, "lessthan_scalar"}, {2, "broadcast_lessthan"}, {2}, [](double x, double y) -> double { return x < y; }},
      {{3, "eps_scalar"}, {3}, {3, "eps"}, [](double x, double y) -> double { return abs(x - y) <= 1e-12; }},
      {{4, "greaterthanorequal_scalar"},
       {4, "broadcast_greaterthanorequal"},
       {4},
       [](double x, double y) -> double { return x >= y; }},
      {{5}, {5}, {5}, [](double x, double y) -> double { return abs(x - y) > 1.5; }, {1, 1.5}},
      {{5}, {5}, {5}, at_most},
      {{6, "notequals_scalar"}, {6, "broadcast_notequal"}, {6}, differs},
      {{7, "and_scalar"}, {7}, {7, "and"}, [](double x, double y) -> double { return x != 0 && y != 0; }},
      {{7, "and_scalar"}, {7}, {7, "and"}, [](double x, double y) -> double { return x != 3 && y != 3; }, {3}},
      {{8, "or_scalar"}, {8}, {8, "or"}, [](double x, double y) -> double { return x != 0 || y != 0; }},
      {{9, "xor_scalar"}, {9}, {9, "xor"}, [](double x, double y) -> double { return (x != 0) != (y != 0); }},
      {{10, "not_scalar"}, {10}, {10, "not"}, differs},
      {{11, "lessthanorequal_scalar"}, {11, "broadcast_lessthanorequal"}, {11}, at_most},
  };
  check_rows(rows, {.x = {0, 2, 2 + 1e-13, 0, -1, 3, 3, 0, 4}, .y = {2, 0, 3}}, DType::kBool);
}

TEST_CASE("the name decides where Java writes the number of another op") {
  const Tensor x = f32({2}, {1, 3});
  const Tensor y = f32({2}, {3, 3});
  check_equal(legacy_op({.op = "broadcast_lessthan", .family = kBroadcast, .number = 2}, {x, y}), bools({2}, {1, 0}));
  check_equal(legacy_op({.op = "RelativeError", .family = kTransformSame, .number = 26}, {x, y}), f32({2}, {0.5, 0}));
}

TEST_CASE("a second input replaces the stored scalar") {
  const Tensor x = i32({2}, {1, -2});
  const graph::Node stored{.family = kScalar, .number = 35, .scalar = graph::store(f32({1, 1}, {10}))};
  check_equal(legacy_op(stored, {x}), i32({2}, {1, -20}));
  check_equal(legacy_op(stored, {x, f32({1}, {3})}), i32({2}, {1, -6}));
  check_error([&] { legacy_op(stored, {x, x}); }, "must have one element");
  check_error([&] { legacy_op({.family = kScalar}, {x}); }, "the scalar operand is missing");
}

TEST_CASE("a broadcast lays its second input along the named axes") {
  const auto add = [](const Ints& axes, const Tensor& y) {
    return legacy_op({.family = kBroadcast, .attributes = {{.name = "dimension", .ints = axes}}},
                     {f32({2, 2, 2}, std::vector<double>(8)), y});
  };
  check_equal(add({0, -1}, f32({2, 2}, {1, 2, 3, 4})), f32({2, 2, 2}, {1, 2, 1, 2, 3, 4, 3, 4}));
  check_equal(add({1}, f32({1, 2}, {1, 2})), f32({2, 2, 2}, {1, 1, 2, 2, 1, 1, 2, 2}));
  check_error([&] { add({1}, f32({3}, {1, 2, 3})); }, "does not match axes [1]");
  check_error([&] { add({3}, f32({2}, {1, 2})); }, "axis");
}

}  // namespace flatrun::test
