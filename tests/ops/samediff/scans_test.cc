#include "tests/support/gradients.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("scans may leave out the element itself and run backwards") {
  for (const DType dtype : {kUInt8, kInt64, kFloat16, kFloat32}) {
    const Tensor x = tensor(dtype, {3}, {2, 3, 4});
    check_equal(op("cumsum", {x}, {.ints = {0, 0}}), tensor(dtype, {3}, {2, 5, 9}));
    check_equal(op("cumsum", {x}, {.ints = {1, 1}}), tensor(dtype, {3}, {7, 4, 0}));
    check_equal(op("cumprod", {x}, {.ints = {1, 0}}), tensor(dtype, {3}, {1, 2, 6}));
    check_equal(op("cumprod", {x}, {.ints = {0, 1}}), tensor(dtype, {3}, {24, 12, 4}));
  }
}

TEST_CASE("a scan runs once through all the axes that it is given") {
  const Tensor x = counting(kInt32, {2, 2, 2});
  check_equal(op("cumsum", {x}, {.ints = {0, 0}}), i32({2, 2, 2}, {0, 1, 3, 6, 10, 15, 21, 28}));
  check_equal(op("cumsum", {x}, {.ints = {0, 0, -1, 0}}), i32({2, 2, 2}, {0, 1, 2, 5, 5, 10, 11, 18}));
  check_equal(op("cumsum", {x, i32({}, {1})}, {.ints = {0, 0, 2}}), i32({2, 2, 2}, {0, 1, 2, 4, 4, 5, 10, 12}));
  check_equal(op("cumprod", {f32({}, {3})}, {.ints = {1, 0}}), f32({}, {1}));
  check_equal(op("cumsum", {f32({2, 0}, {})}, {.ints = {0, 0}}), f32({2, 0}, {}));
  check_refused("cumsum", {x}, {.ints = {0, 0, 3}}, "axis 3");
  check_refused("cumsum", {bools({1}, {1})}, {.ints = {0, 0}}, "not defined");
}

TEST_CASE("the gradients of scans match their slopes, with none, one or several zeros in a row") {
  const Tensor x = f64({2, 2, 3}, {2, 0.5, -3, 1.5, 0, 2, 0, 3, 0, -1, 2, 0});
  for (const char* name : {"cumsum", "cumprod"}) {
    for (const int exclusive : {0, 1}) {
      for (const int reverse : {0, 1}) {
        check_gradients(name, {x}, {.ints = {exclusive, reverse}});
        check_gradients(name, {x}, {.ints = {exclusive, reverse, -1}});
        check_gradients(name, {x, i32({2}, {0, 2})}, {.ints = {exclusive, reverse}});
        check_gradients(name, {f64({}, {3})}, {.ints = {exclusive, reverse}});
      }
    }
  }
  check_equal(evaluate("cumsum_bp", {x, i32({2}, {0, 2}), x}, {.ints = {0, 0}}).at(1), i32({2}, {1, 1}));
  check_equal(op("cumprod_bp", {f32({2, 0}, {}), f32({2, 0}, {})}, {.ints = {0, 0, 1}}), f32({2, 0}, {}));
  check_refused("cumsum_bp", {x, f64({1}, {1})}, {.ints = {0, 0}}, "the gradient");
}

TEST_CASE("cumprod_bp is right where the product underflows") {
  check_equal(op("cumprod_bp", {f32({2}, {0x1p-100, 0x1p-90}), f32({2}, {0, 1})}, {.ints = {0, 0}}),
              f32({2}, {0x1p-90, 0x1p-100}));
}

}  // namespace flatrun::test
