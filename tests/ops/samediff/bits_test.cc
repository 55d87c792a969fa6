#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("the bitwise ops broadcast, and need integers") {
  const std::vector<Tensor> operands{i32({2}, {12, -1}), i32({}, {10})};
  check_equal(op("bitwise_and", operands), i32({2}, {8, 10}));
  check_equal(op("bitwise_or", operands), i32({2}, {14, -1}));
  check_equal(op("bitwise_xor", operands), i32({2}, {6, -11}));
  check_equal(evaluate("toggle_bits", operands).at(1), i32({}, {-11}));
  check_refused("bitwise_and", {f32({}, {1}), f32({}, {1})}, {}, "float32");
}

TEST_CASE("a shift to the right keeps the sign, and one past the width leaves nothing else") {
  check_equal(op("shift_bits", {i32({}, {3}), i32({3}, {2, 32, -1})}), i32({3}, {12, 0, 0}));
  check_equal(op("rshift_bits", {i32({}, {-8}), i32({2}, {2, 40})}), i32({2}, {-2, -1}));
  check_equal(op("rshift_bits", {tensor(kUInt8, {}, {248}), i32({}, {2})}), tensor(kUInt8, {}, {62}));
}

TEST_CASE("rotation treats the sign as one more bit, and any count as a count of turns") {
  const Tensor x = tensor(kInt8, {}, {-127});  // 1000 0001
  const Tensor counts = tensor(kInt8, {4}, {1, 0, 9, -1});
  check_equal(op("cyclic_shift_bits", {x, counts}), tensor(kInt8, {4}, {3, -127, 3, -64}));
  check_equal(op("cyclic_rshift_bits", {x, counts}), tensor(kInt8, {4}, {-64, -127, -64, 3}));
  check_equal(op("cyclic_rshift_bits", {i64({}, {1}), i64({}, {2})}), i64({}, {0x1p62}));
  check_refused("cyclic_shift_bits", {f32({}, {1}), f32({}, {1})}, {}, "expected integers");
}

TEST_CASE("bits_hamming_distance counts only the bits of the dtype") {
  check_equal(op("bits_hamming_distance", {tensor(kInt16, {2}, {-1, 5}), tensor(kInt16, {1, 2}, {0, 6})}),
              i64({}, {18}));
  check_refused("bits_hamming_distance", {i32({2}, {1, 2}), i32({1}, {1})}, {}, "equally many");
}

TEST_CASE("bitcast adds or removes an axis when the width changes") {
  const Tensor one = f32({}, {1});
  const Tensor bytes = tensor(kUInt8, {4}, {0, 0, 0x80, 0x3f});
  check_equal(op("bitcast", {one}, {.ints = {9}}), i32({}, {0x3f800000}));
  check_equal(op("bitcast", {one}, {.ints = {11}}), bytes);
  check_equal(op("bitcast", {one}, {.ints = {1}}), bools({4}, {0, 0, 1, 1}));
  check_equal(op("BitCast", {bytes}, {.ints = {5}}), one);
  check_equal(op("bitcast", {f32({0, 2}, {})}, {.ints = {10}}), i64({0, 2}, {}));
  check_refused("bitcast", {bytes}, {.ints = {10}}, "must be 8");
  check_refused("bitcast", {Tensor(kString, {1})}, {.ints = {11}}, "cannot read the bits");
}

TEST_CASE("hashcode folds up to 32 values, a float as its bits") {
  check_equal(op("hashcode", {i32({2}, {5, -7})}), i64({}, {31 * (31 + 5) - 7}));
  check_equal(op("hashcode", {tensor(kFloat16, {}, {-2})}), i64({}, {31 - 0x1p30}));
  check_equal(op("hashcode", {f64({0}, {})}), i64({}, {1}));
  const auto hash = [](std::int64_t count) { return numbers(op("hashcode", {counting(kInt32, {count})})); };
  CHECK(hash(1024) == hash(32));  // the defect that is kept
  CHECK(hash(1025) != hash(32));
}

}  // namespace flatrun::test
