#include "tests/support/tensors.h"

namespace flatrun::test {

// Two bits over [-0.75, 2.25] make steps of 1, and the range moves to [-1, 2].
TEST_CASE("fake quantisation nudges its range to hold 0, and rounds halves up") {
  const Tensor x = f64({5}, {-9, -0.6, 0.1, 0.5, 9});
  check_close(op("fake_quant_with_min_max_args", {x}, {.ints = {2}, .floats = {-0.75, 2.25}}),
              f64({5}, {-1, -1, 0, 1, 2}));
  check_close(op("fake_quant_with_min_max_vars", {x, f32({}, {1}), f32({1}, {5})}, {.ints = {2}, .bools = {true}}),
              f64({5}, {0, 0, 0, 0, 4}));
  check_refused("fake_quant_with_min_max_args", {x}, {.ints = {17}, .floats = {0, 1}}, "must be 2 to 16");
}

TEST_CASE("fake quantisation can have a range for each channel") {
  const char* name = "fake_quant_with_min_max_vars_per_channel";
  const Tensor x = f32({2, 2}, {3.4, -3.4, 300, -600});
  const Tensor min = f32({2}, {0, -510});
  check_close(op(name, {x, min, f32({2}, {255, 0})}), f32({2, 2}, {3, -4, 255, -510}));
  check_refused(name, {x, min, f32({1}, {1})}, {}, "each of 2 channels needs a bound");
}

}  // namespace flatrun::test
