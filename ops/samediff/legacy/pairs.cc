// The numbered ops of two operands. Most formulas come in three families, each with its own numbers: the second operand
// is a scalar, is laid along some axes of the first, or has its shape.
#include <type_traits>

#include "ops/primitives/special_functions.h"
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/conditions.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/legacy/families.h"
#include "ops/samediff/legacy/operands.h"

namespace flatrun::ops::samediff {
namespace {

using enum BinaryOp;
using graph::OpFamily;

Value scalar_operand(const Call& op) {
  const auto& stored = op.node().scalar;
  if (!stored && !op.has_input(1)) fail(ErrorKind::kInvalidArgument, "the scalar operand is missing");
  const Value y = stored && !op.has_input(1) ? op.program().constant(stored->load()) : op.input(1);
  if (is_shapeless(y)) return y;
  require(y.size() == 1, "the scalar operand must have one element, found {}", y.shape());
  return reshape(y, {});
}

Value broadcast_operand(const Call& op) {
  const graph::Attribute* property = op.node().attribute("dimension");
  const Ints& axes = property != nullptr ? property->ints : op.node().axes;
  const Value x = op.input(0);
  const Value y = op.input(1);
  if (axes.empty() || means_all_axes(axes) || is_shapeless(x)) return y;
  return is_shapeless(y) && reduced_count(x, axes) > 0 ? y : laid_along(y, x, axes);
}

std::pair<Value, Value> operands(const Call& op) {
  const OpFamily family = op.node().family;
  const bool by_scalar = family == OpFamily::kScalar || family == OpFamily::kScalarBool;
  if (!by_scalar && family != OpFamily::kBroadcast && family != OpFamily::kBroadcastBool) return binary_operands(op);
  const Value x = op.input(0);
  const Value y = cast(by_scalar ? scalar_operand(op) : broadcast_operand(op), x.dtype());
  return {emptied_beside(y, x), emptied_beside(x, y)};
}

// A formula takes x and y, or the call, x and y.
template <auto kFormula>
Value formula(const Call& op) {
  const auto [x, y] = operands(op);
  if constexpr (std::is_invocable_v<decltype(kFormula), Value, Value>) {
    return kFormula(x, y);
  } else {
    return kFormula(op, x, y);
  }
}

template <BinaryOp kOp>
Value plain(const Call& op) {
  const auto [x, y] = operands(op);
  return binary(kOp, x, y);
}

template <BinaryOp kOp>
Value swapped(const Call& op) {
  const auto [x, y] = operands(op);
  return binary(kOp, y, x);
}

template <BinaryOp kOp>
Value on_bits(Value x, Value y) {
  return bitwise(kOp, x, y);
}

template <SpecialOp kOp>
Value special(Value x, Value y) {
  return emit(Special{kOp}, {x, y});
}

Value squared_difference(Value x, Value y) { return square(x - y); }

Value larger_magnitude(Value x, Value y) { return where(abs(x) > abs(y), x, y); }

Value smaller_magnitude(Value x, Value y) { return where(abs(x) < abs(y), x, y); }

Value integer_quotient(Value x, Value y) { return truncate(truncate(x) / truncate(y)); }

Value integer_remainder(Value x, Value y) { return reversed_remainder(y, x); }

// What is left when the quotient is rounded to the nearest integer, halves to even. Every step is exact.
Value ieee_remainder(Value x, Value y) {
  if (!is_float(x.dtype())) return cast(ieee_remainder(cast(x, DType::kFloat64), cast(y, DType::kFloat64)), x.dtype());
  const Value step = abs(y);
  const Value rest = binary(kTruncMod, abs(x), step);
  const Value quotient_is_odd = binary(kTruncMod, abs(x), 2 * step) >= step;
  const Value nearest = where((2 * rest > step) | (equal(2 * rest, step) & quotient_is_odd), rest - step, rest);
  return where(x < 0, -nearest, nearest);
}

Value not_both(Value x, Value y) { return indicator(equal(x, 0) | equal(y, 0), x); }

Value replace_nans(Value x, Value y) { return where(is_nan(x), y, x); }

// With one operand, sets what meets the condition to a number. With two, takes y where y meets it.
Value compare_and_set(const Call& op) {
  constexpr std::size_t kEpsilonArg = 2;
  if (op.node().family != OpFamily::kScalar && !op.has_input(1)) {
    return where(meets_condition(op, op.input(0), kEpsilonArg), op.float_arg(1), op.input(0));
  }
  const auto [x, y] = operands(op);
  const double mode = op.float_arg(kEpsilonArg + 1);
  const bool tests_x = mode == 12 || mode == 13;  // as SameDiff has it
  return where(meets_condition(op, tests_x ? x : y, kEpsilonArg), y, x);
}

Value compare_and_replace(const Call& op, Value x, Value y) { return where(meets_condition(op, x, 2), y, x); }

Value axpy(const Call& op, Value x, Value y) { return op.float_arg(0) * x + y; }

Value relative_error(Value x, Value y) { return divide_or_zero(abs(x - y), abs(x) + abs(y)); }

Value exceeds_relative(const Call& op, Value x, Value y) {
  return indicator(relative_error(x, y) > op.float_arg(0), x);
}

Value exceeds_both(const Call& op, Value x, Value y) {
  return where(abs(x - y) >= op.float_arg(1), exceeds_relative(op, x, y), 0);
}

Value leaky_relu(Value x, Value y) {
  const std::optional<double> leak = y.known_scalar();
  return leak ? unary(UnaryOp::kLeakyRelu, x, *leak) : where(x < 0, y * x, x);
}

Value step(Value x, Value y) { return indicator(x > y, x); }

Value nearly_equal(Value x, Value y) { return is_float(x.dtype()) ? abs(x - y) <= 1e-12 : equal(x, y); }

// Before 1.0.0-beta6 the number meant x <= y, which has no arguments.
Value condition_or_at_most(const Call& op, Value x, Value y) {
  if (op.node().floats.size() < 2) return x <= y;
  return broadcast_to(meets_condition(x, y, op.float_arg(1), op.float_arg(0)), broadcast_shapes(x.shape(), y.shape()));
}

template <BinaryOp kOp>
Value logical(const Call& op, Value x, Value y) {
  const double falsehood = op.float_arg(0, 0);
  return binary(kOp, not_equal(x, falsehood), not_equal(y, falsehood));
}

// How one family knows a formula; {} if it does not.
struct Id {
  Int number = -1;
  OpNames names = "";
};

void add_arithmetic_pairs(LegacyOps& ops) {
  const auto add = [&](const Id& scalar, const Id& broadcast, const Id& pairwise, Lowering<Call> lower) {
    if (scalar.number >= 0) ops.add(OpFamily::kScalar, scalar.number, scalar.names, lower);
    if (broadcast.number >= 0) ops.add(OpFamily::kBroadcast, broadcast.number, broadcast.names, lower);
    if (pairwise.number >= 0) ops.add(OpFamily::kPairwise, pairwise.number, pairwise.names, lower);
  };
  add({0, "add_scalar"}, {0, "broadcastadd"}, {0}, plain<kAdd>);
  add({1, "sub_scalar"}, {1, "broadcastsub"}, {6}, plain<kSubtract>);
  add({2, "mul_scalar"}, {2, "broadcastmul"}, {3}, plain<kMultiply>);
  add({3, "div_scalar"}, {3, "broadcastdiv"}, {2}, plain<kDivide>);
  add({4, "rdiv_scalar"}, {4, "broadcastrdiv"}, {11}, swapped<kDivide>);
  add({5, "rsub_scalar"}, {5, "broadcastrsub"}, {5}, swapped<kSubtract>);
  add({6, "max_scalar"}, {14, "broadcast_max"}, {7, "max_pairwise"}, plain<kMaximum>);
  add({13, "scalar_min"}, {13, "broadcast_min"}, {8, "min_pairwise"}, plain<kMinimum>);
  add({14, {"set_scalar", "setvalorless_scalar"}}, {6, "broadcastcopy"}, {1, {"copy", "set"}}, formula<assign>);
  add({}, {}, {9}, formula<assign>);
  add({15}, {22}, {23}, plain<kFloorMod>);
  add({16}, {20}, {21}, formula<reversed_remainder>);
  add({17, "remainder_scalar"}, {}, {14, "remainder"}, formula<ieee_remainder>);
  add({18, "fmod_scalar"}, {}, {15, "fmod"}, plain<kTruncMod>);
  add({19}, {23}, {17}, formula<integer_quotient>);
  add({43}, {}, {36}, formula<integer_remainder>);
  add({20}, {19}, {18}, formula<floor_divide>);
  add({21}, {18}, {19}, plain<kFloorMod>);
  add({22}, {17}, {20}, formula<squared_difference>);
  add({44}, {}, {}, formula<squared_difference>);
  add({23}, {21}, {22}, formula<divide_or_zero>);
  add({46}, {31}, {38}, formula<divide_or_zero>);
  add({24}, {16, "broadcast_amax"}, {34, "amax_pairwise"}, formula<larger_magnitude>);
  add({25}, {15, "broadcast_amin"}, {35, "amin_pairwise"}, formula<smaller_magnitude>);
  add({26}, {26}, {16}, swapped<kAtan2>);
  add({27}, {27}, {27}, formula<on_bits<kOr>>);
  add({28}, {28}, {28}, formula<on_bits<kXor>>);
  add({29}, {29}, {29}, formula<not_both>);
  add({30}, {30}, {30}, formula<on_bits<kAnd>>);
  add({31, "pow"}, {7}, {4, "pow_pairwise"}, formula<pow>);
  add({32, "_powderivative"}, {34}, {31}, formula<power_slope>);
  add({45}, {}, {}, swapped<kPower>);
  add({37, "replace_nans"}, {}, {37}, formula<replace_nans>);
  add({47}, {32}, {39}, formula<special<SpecialOp::kLowerGamma>>);
  add({48}, {33}, {40}, formula<special<SpecialOp::kUpperGamma>>);
  add({33}, {}, {12, "cas"}, compare_and_set);
  ops.add(OpFamily::kTransformSame, 13, "", compare_and_set);  // also named "cas"
  add({}, {}, {13, "car"}, formula<compare_and_replace>);
  add({}, {}, {10, "axpy"}, formula<axpy>);
  add({}, {}, {24, "RelativeError"}, formula<relative_error>);
  add({}, {}, {25, "BinaryRelativeError"}, formula<exceeds_relative>);
  add({}, {}, {26, "BinaryMinimalRelativeError"}, formula<exceeds_both>);
  add({}, {}, {32}, formula<[](Value x, Value y) { return log_poisson(x, y, false); }>);
  add({}, {}, {33}, formula<[](Value x, Value y) { return log_poisson(x, y, true); }>);
}

void add_scalar_activations(LegacyOps& ops) {
  const auto add = [&](Int number, const OpNames& names, Lowering<Call> lower) {
    ops.add(OpFamily::kScalar, number, names, lower);
  };
  add(7, "", formula<[](Value x, Value y) { return where(x >= 0, x, y * unary(UnaryOp::kExpm1, x)); }>);
  add(8, "", formula<[](Value x, Value y) { return where(x >= 0, 1, y * exp(x)); }>);
  add(34, "", formula<[](Value x, Value y) { return x * (1 - y) + y / 2; }>);
  add(35, "leakyrelu", formula<leaky_relu>);
  add(36, "leakyreluderivative", formula<[](Value x, Value y) { return where(x >= 0, 1, y); }>);
  add(38, "log_x", formula<[](Value x, Value y) { return log(x) / log(y); }>);
  add(39, "relu", plain<kMaximum>);
  add(40, "relu6", formula<[](Value x, Value y) { return minimum(maximum(x, y), 6); }>);
  add(41, "step", formula<step>);
  add(42, "", formula<[](Value x, Value y) { return minimum(maximum(x, -y), y); }>);
  add(49, "", formula<step>);
}

// Here the three families have one numbering.
void add_comparing_pairs(LegacyOps& ops) {
  const auto add = [&](Int number, const char* scalar, const char* broadcast, const char* pairwise,
                       Lowering<Call> lower) {
    ops.add(OpFamily::kScalarBool, number, scalar, lower);
    ops.add(OpFamily::kBroadcastBool, number, broadcast, lower);
    ops.add(OpFamily::kPairwiseBool, number, pairwise, lower);
  };
  add(0, "equals_scalar", "broadcast_equalto", "", plain<kEqual>);
  add(1, "greaterthan_scalar", "broadcast_greaterthan", "", swapped<kLess>);
  add(2, "lessthan_scalar", "broadcast_lessthan", "", plain<kLess>);
  add(3, "eps_scalar", "", "eps", formula<nearly_equal>);
  add(4, "greaterthanorequal_scalar", "broadcast_greaterthanorequal", "", swapped<kLessEqual>);
  add(5, "", "", "", formula<condition_or_at_most>);
  add(6, "notequals_scalar", "broadcast_notequal", "", plain<kNotEqual>);
  add(7, "and_scalar", "", "and", formula<logical<kAnd>>);
  add(8, "or_scalar", "", "or", formula<logical<kOr>>);
  add(9, "xor_scalar", "", "xor", formula<logical<kXor>>);
  add(10, "not_scalar", "", "not", plain<kNotEqual>);
  add(11, "lessthanorequal_scalar", "broadcast_lessthanorequal", "", plain<kLessEqual>);
}

}  // namespace

void add_legacy_pairs(LegacyOps& ops) {
  add_arithmetic_pairs(ops);
  add_scalar_activations(ops);
  add_comparing_pairs(ops);
}

}  // namespace flatrun::ops::samediff
