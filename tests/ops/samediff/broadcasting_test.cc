// SameDiff's shapeless empty array, which is read as [0].
#include "tests/support/gradients.h"
#include "tests/support/legacy.h"

namespace flatrun::test {
namespace {

using enum DType;
using enum graph::OpFamily;

const std::vector<Shape> others{{}, {1}, {3}, {2, 3}, {0, 3}};

void check_empty_in_both_orders(const std::string& name, DType dtype, DType result) {
  for (const Shape& shape : others) {
    CAPTURE(name, shape);
    check_equal(op(name, {counting(dtype, {0}), counting(dtype, shape)}), counting(result, {0}));
    check_equal(op(name, {counting(dtype, shape), counting(dtype, {0})}), counting(result, {0}));
  }
}

const std::vector<std::string> differentiable{
    "add",     "subtract",      "reversesubtract", "squaredsubtract", "multiply", "divide",
    "realdiv", "reversedivide", "floordiv",        "floormod",        "mod",      "reversemod",
    "Pow",     "maximum",       "minimum",         "assign"};

}  // namespace

TEST_CASE("the shapeless empty array broadcasts with anything, to an empty result") {
  for (const std::string& name : differentiable) check_empty_in_both_orders(name, kFloat32, kFloat32);
  for (const char* name : {"divide_no_nan", "truncatediv", "tf_atan2", "igamma", "igammac", "zeta", "polygamma"}) {
    check_empty_in_both_orders(name, kFloat32, kFloat32);
  }
  for (const char* name : {"boolean_and", "boolean_or", "boolean_xor", "bitwise_and", "bitwise_or", "bitwise_xor",
                           "shift_bits", "rshift_bits", "cyclic_shift_bits", "cyclic_rshift_bits"}) {
    check_empty_in_both_orders(name, kInt32, kInt32);
  }
  for (const char* name : {"equals", "not_equals", "less", "less_equal", "greater", "greater_equal"}) {
    check_empty_in_both_orders(name, kFloat32, kBool);
  }
  for (const int empty : {0, 1, 2}) {
    Tensors operands(3, counting(kFloat32, {3}));
    operands[empty] = f32({0}, {});
    check_equal(op("betainc", operands), f32({0}, {}));
  }
  check_equal(op("random_gamma", {i32({1}, {2}), f32({3}, {1, 2, 3}), f32({0}, {})}), f32({2, 0}, {}));
}

TEST_CASE("other empty arrays, and [0] where it fits, broadcast as in NumPy") {
  check_equal(op("add", {f32({0}, {}), counting(kFloat32, {2, 1})}), f32({2, 0}, {}));
  check_refused("add", {f32({2, 0}, {}), counting(kFloat32, {3})}, {}, "broadcast");
}

TEST_CASE("the operands of an empty result have gradients of 0") {
  const Tensor empty = f32({0}, {});
  for (const std::string& name : differentiable) {
    for (const Shape& shape : {Shape{}, Shape{2, 1}, Shape{2, 3}}) {
      CAPTURE(name, shape);
      const Tensor x = counting(kFloat32, shape);
      const Tensors first = evaluate(name + "_bp", {empty, x, empty});
      const Tensors second = evaluate(name + "_bp", {x, empty, empty});
      for (const Tensor& gradient : {first.at(0), second.at(1)}) check_equal(gradient, empty);
      for (const Tensor& gradient : {first.at(1), second.at(0)}) check_equal(gradient, op("zeros_as", {x}));
    }
  }
}

TEST_CASE("the numbered ops broadcast the shapeless empty array too") {
  const Tensor empty = f32({0}, {});
  const Tensor x = counting(kFloat32, {2, 3});
  for (const graph::OpFamily family : {kScalar, kBroadcast, kPairwise, kScalarBool, kBroadcastBool, kPairwiseBool}) {
    CAPTURE(family);
    const graph::Node node{.family = family, .axes = {1}};
    const bool compares = family == kScalarBool || family == kBroadcastBool || family == kPairwiseBool;
    const bool by_scalar = family == kScalar || family == kScalarBool;
    const Tensor expected = empty.to(compares ? kBool : kFloat32);
    check_equal(legacy_op(node, {x, empty}), expected);
    check_equal(legacy_op(node, {empty, by_scalar ? f32({}, {1}) : x}), expected);
  }
  check_equal(legacy_op({.family = kBroadcast, .axes = {0}}, {f32({0, 3}, {}), empty}), f32({0, 3}, {}));
}

}  // namespace flatrun::test
