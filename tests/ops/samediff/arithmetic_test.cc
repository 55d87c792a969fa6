#include <numbers>

#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("the second operand takes the dtype of the first") {
  check_equal(op("multiply", {i32({2}, {2, 3}), f32({}, {2.9})}), i32({2}, {4, 6}));
  check_equal(op("reversedivide", {f32({2}, {2, 4}), i64({}, {1})}), f32({2}, {0.5, 0.25}));
}

TEST_CASE("a scalar-like operand adds no axes") {
  check_equal(op("add", {f32({1, 1}, {1}), f32({2}, {1, 2})}), f32({2}, {2, 3}));
  check_equal(op("add", {f32({1, 1, 1}, {1}), f32({2}, {1, 2})}), f32({1, 1, 2}, {2, 3}));
  check_equal(op("add", {f32({1}, {1}), f32({1, 1}, {2})}), f32({1, 1}, {3}));
  check_equal(op("add", {f32({1}, {1}), f32({0, 2}, {})}), f32({0, 2}, {}));
  check_refused("add", {f32({2}, {1, 2}), f32({3}, {1, 2, 3})}, {}, "broadcast");
}

TEST_CASE("divisions and remainders round as their names say") {
  struct Row {
    std::string name;
    std::vector<double> of_integers;
    std::vector<double> of_floats;
  };
  const std::vector<Row> rows{
      {"realdiv", {3, -3, -3, 3}, {3.5, -3.5, -3.5, 3.5}},
      {"floordiv", {3, -4, -4, 3}, {3, -4, -4, 3}},
      {"truncatediv", {3, -3, -3, 3}, {3, -3, -3, 3}},
      {"floormod", {1, 1, -1, -1}, {1, 1, -1, -1}},
      {"mod", {1, -1, 1, -1}, {1, 1, -1, -1}},
      {"reversemod", {2, 2, -2, -2}, {2, 2, -2, -2}},
  };
  const std::vector<double> x{7, -7, 7, -7};
  const std::vector<double> y{2, 2, -2, -2};
  for (const auto& [name, of_integers, of_floats] : rows) {
    CAPTURE(name);
    check_equal(op(name, {i32({4}, x), i32({4}, y)}), i32({4}, of_integers));
    check_equal(op(name, {f32({4}, x), f32({4}, y)}), f32({4}, of_floats));
  }
}

TEST_CASE("truncatediv divides before it truncates, and reversemod after") {
  check_equal(op("truncatediv", {f64({2}, {5, 1}), f64({2}, {1.9, 0.25})}), f64({2}, {2, 4}));
  check_equal(op("reversemod", {f64({}, {3.9}), f64({}, {8.5})}), f64({}, {2}));
}

TEST_CASE("floormod is exact for large integers") {
  check_equal(op("floormod", {i64({}, {0x1p40 + 3}), i64({}, {16})}), i64({}, {3}));
}

TEST_CASE("dividing an integer by zero is an error, except in divide_no_nan") {
  check_refused("floordiv", {i32({}, {1}), i32({}, {0})}, {}, "divided by zero");
  check_equal(op("divide_no_nan", {i32({2}, {6, 6}), i32({2}, {0, 2})}), i32({2}, {0, 3}));
  check_equal(op("divide_no_nan", {f32({2}, {kInf, 6}), f32({2}, {0, 4})}), f32({2}, {0, 1.5}));
}

TEST_CASE("maximum and minimum let NaN through") {
  const Tensor x = f32({3}, {1, kNan, 5});
  const Tensor y = f32({3}, {2, 2, kNan});
  check_equal(op("maximum", {x, y}), f32({3}, {2, kNan, kNan}));
  check_equal(op("minimum", {x, y}), f32({3}, {1, kNan, kNan}));
}

TEST_CASE("Pow is exact for integers") {
  check_equal(op("Pow", {i64({}, {3}), i64({}, {30})}), i64({}, {205891132094649}));
}

TEST_CASE("tf_atan2 takes the ordinate first") {
  check_close(op("tf_atan2", {f64({}, {1}), f64({}, {0})}), f64({}, {std::numbers::pi / 2}));
}

TEST_CASE("assign broadcasts the value and gives it the target's dtype") {
  check_equal(op("assign", {counting(DType::kInt32, {2, 2}), f32({2}, {7.5, 8})}), i32({2, 2}, {7, 8, 7, 8}));
}

TEST_CASE("the boolean ops work bit by bit and keep the dtype") {
  check_equal(op("boolean_and", {f32({2}, {2, 3}), f32({}, {1})}), f32({2}, {0, 1}));
  check_equal(op("boolean_or", {i32({2}, {2, 3}), i32({}, {1})}), i32({2}, {3, 3}));
  check_equal(op("boolean_xor", {bools({2}, {0, 1}), bools({}, {1})}), bools({2}, {1, 0}));
  check_equal(op("boolean_not", {bools({2}, {0, 1})}), bools({2}, {1, 0}));
}

TEST_CASE("rint rounds halves to even") {
  check_equal(op("rint", {f32({4}, {0.5, 1.5, -2.5, 2.6})}), f32({4}, {0, 2, -2, 3}));
}

TEST_CASE("Log1p keeps tiny inputs and refuses integers") {
  CHECK(numbers(op("Log1p", {f64({}, {1e-20})}))[0] == 1e-20);
  check_refused("Log1p", {i32({}, {1})}, {}, "floating-point");
}

TEST_CASE("test_scalar adds 2 to the first element") {
  check_equal(op("test_scalar", {i32({2}, {5, 9})}), i32({1, 1}, {7}));
  check_refused("test_scalar", {i32({0}, {})}, {}, "empty");
}

TEST_CASE("clipbyvalue lets NaN through") {
  const Tensor x = f32({4}, {-kInf, 0.5, 3, kNan});
  check_equal(op("clipbyvalue", {x}, {.floats = {0, 1}}), f32({4}, {0, 0.5, 1, kNan}));
  check_refused("clipbyvalue", {x}, {.floats = {1, 0}}, "must not exceed");
}

}  // namespace flatrun::test
