// The numbered ops of one operand.
#include <numbers>
#include <type_traits>

#include "ops/samediff/call.h"
#include "ops/samediff/conditions.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/legacy/families.h"

namespace flatrun::ops::samediff {
namespace {

using enum UnaryOp;

template <UnaryOp kOp>
Value apply(Value x) {
  return unary(kOp, x);
}

// A formula takes x, or the call and x.
template <auto kFormula>
Value transform(const Call& op, Value x) {
  if constexpr (std::is_invocable_v<decltype(kFormula), Value>) {
    return kFormula(x);
  } else {
    return kFormula(op, x);
  }
}

template <auto kFormula>
Value floating(const Call& op) {
  const Value x = to_float(op.input(0));
  return cast(transform<kFormula>(op, widened(x)), x.dtype());
}

template <auto kFormula>
Value same(const Call& op) {
  return cast(transform<kFormula>(op, widened(op.input(0))), op.input(0).dtype());
}

template <auto kFormula>
Value predicate(const Call& op) {
  return transform<kFormula>(op, op.input(0));
}

template <auto kFormula>
Value strict(const Call& op) {
  require_float(op.input(0).type());
  return same<kFormula>(op);
}

template <UnaryOp kOp>
Value with_parameters(const Call& op, Value x) {
  return unary(kOp, x, op.float_arg(0), op.float_arg(1));
}

Value times_one_minus(Value x) { return x * (1 - x); }

Value stabilize(const Call& op, Value x) {
  constexpr double kLimit = 3.79297773665;
  const double k = op.float_arg(0);
  return where(x * k > kLimit, kLimit / k, where(x * k < -kLimit, -kLimit / k, x));
}

Value at_least_normal_float16(Value x) { return where(x <= 0, 0x1p-14, x); }

Value set_range(const Call& op, Value x) {
  const double low = op.float_arg(0);
  const double high = op.float_arg(1);
  const Value v = low == 0 && high == 1 ? sigmoid(x) : x;
  return where((x >= low) & (x <= high), x, floor(v * (high - low)) + low);
}

Value swish_slope(Value x) { return sigmoid(x) + x * sigmoid_slope(x); }

// SameDiff's gelu is the sigmoid approximation.
constexpr double kGeluGain = 1.702;

// The usual tanh form has 0.044715 outside the cube. SameDiff's has it inside.
constexpr double kGeluScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
Value gelu_cubic(Value x) { return cube(0.044715 * x); }

Value precise_gelu(Value x) { return x / 2 * (1 + tanh(kGeluScale * (x + gelu_cubic(x)))); }

Value precise_gelu_slope(Value x) {
  const Value cubic = gelu_cubic(x);
  const Value v = kGeluScale * (x + cubic);
  return (1 + tanh(v) + kGeluScale * (x + 3 * cubic) * tanh_slope(v)) / 2;
}

Value mish_slope(Value x) { return tanh(softplus(x)) + x * sigmoid(x) * tanh_slope(softplus(x)); }

Value scaled_tanh_or_log_softmax(const Call& op, Value x) {
  return op.node().floats.empty() ? log_softmax(x, -1) : with_parameters<kScaledTanh>(op, x);
}

Value affine_or_elu_slope(const Call& op, Value x) {
  return op.node().floats.empty() ? exp(minimum(x, 0)) : with_parameters<kAffine>(op, x);
}

void add_same(LegacyOps& ops) {
  const auto add = [&](Int number, const OpNames& names, Lowering<Call> lower) {
    ops.add(graph::OpFamily::kTransformSame, number, names, lower);
  };
  add(0, "abs", same<apply<kAbs>>);
  add(1, "sign", same<apply<kSign>>);
  add(2, "", same<[](Value x) { return full_like(x, 1); }>);
  add(3, "neg", same<apply<kNegate>>);
  add(4, "round", same<apply<kRoundAway>>);
  add(5, "timesoneminus", same<times_one_minus>);
  add(6, "cube", same<cube>);
  add(7, "oneminus", same<[](Value x) { return 1 - x; }>);
  add(11, "Reciprocal", same<[](Value x) { return 1 / x; }>);
  add(12, "square", same<square>);
  // 13 is with the pairs, since it shares the name "cas" with one.
  add(15, "", same<apply<kIdentity>>);
  add(17, "ceil", same<apply<kCeil>>);
  add(18, "floor", same<apply<kFloor>>);
  add(19, "", same<with_parameters<kClip>>);
  add(21, "", same<apply<kIdentity>>);
}

void add_predicates(LegacyOps& ops) {
  const auto add = [&](Int number, const OpNames& names, Lowering<Call> lower) {
    ops.add(graph::OpFamily::kTransformBool, number, names, lower);
  };
  add(1, "isinf", predicate<is_inf>);
  add(2, "isnan", predicate<is_nan>);
  add(3, "isfinite", predicate<is_finite>);
  add(4, "", predicate<[](Value x) { return ~is_finite(x); }>);
  add(5, "match_condition_transform", [](const Call& op) { return meets_condition(op, op.input(0)); });
  add(6, "", predicate<[](Value x) { return 0 < x; }>);
  add(7, "bool_not", predicate<[](Value x) { return equal(x, 0); }>);
  add(8, "", predicate<[](Value x) { return x < 0; }>);
}

void add_strict(LegacyOps& ops) {
  const auto add = [&](Int number, const OpNames& names, Lowering<Call> lower) {
    ops.add(graph::OpFamily::kTransformStrict, number, names, lower);
  };
  // Only files up to beta4 have 0, 1 and 35, and only there do 2 and 3 come without parameters.
  add(0, "", strict<[](Value x) { return softmax(x, -1); }>);
  add(1, "", strict<[](Value x) { return times_one_minus(softmax(x, -1)); }>);
  add(2, "", strict<scaled_tanh_or_log_softmax>);
  add(3, "", strict<affine_or_elu_slope>);
  add(4, "_tanhderivative", strict<tanh_slope>);
  add(5, "hardtanhderivative", strict<hard_tanh_slope>);
  add(6, "_sigmoidderivative", strict<sigmoid_slope>);
  add(7, "softsignderivative", strict<softsign_slope>);
  add(8, "tanderivative", strict<[](Value x) { return 1 / square(unary(kCos, x)); }>);
  add(9, "seluderivative", strict<selu_slope>);
  add(10, "hard_sigmoidderivative", strict<hard_sigmoid_slope>);
  add(11, "rational_tanh_derivative", strict<rational_tanh_slope>);
  add(12, "rectified_tanh_derivative", strict<rectified_tanh_slope>);
  add(13, "_swishderivative", strict<swish_slope>);
  add(14, "", strict<[](Value x) { return 1 / (sqrt(x - 1) * sqrt(x + 1)); }>);
  add(15, "", strict<[](Value x) { return 1 / sqrt(square(x) + 1); }>);
  add(16, "", strict<apply<kCosh>>);
  add(17, "", strict<[](Value x) { return sigmoid(-x); }>);
  add(18, "", strict<times_one_minus>);
  add(19, "stabilize", strict<stabilize>);
  add(20, "", strict<at_least_normal_float16>);
  add(21, "cubederivative", strict<cube_slope>);
  add(22, "cos", strict<apply<kCos>>);
  add(23, "exp", strict<apply<kExp>>);
  add(24, "log", strict<apply<kLog>>);
  add(25, "setrange", strict<set_range>);
  add(26, "sigmoid", strict<apply<kSigmoid>>);
  add(27, "sin", strict<apply<kSin>>);
  add(28, "softplus", strict<apply<kSoftplus>>);
  add(29, "tanh", strict<apply<kTanh>>);
  add(30, "acos", strict<apply<kAcos>>);
  add(31, "asin", strict<apply<kAsin>>);
  add(32, "atan", strict<apply<kAtan>>);
  add(33, "hardtanh", strict<hard_tanh>);
  add(34, "softsign", strict<softsign>);
  add(35, "", strict<[](Value x) { return unary(kElu, x, 1); }>);
  add(36, "hard_sigmoid", strict<hard_sigmoid>);
  add(37, "rational_tanh", strict<rational_tanh>);
  add(38, "rectified_tanh", strict<rectified_tanh>);
  add(39, "sinh", strict<apply<kSinh>>);
  add(40, "cosh", strict<apply<kCosh>>);
  add(41, "tan", strict<apply<kTan>>);
  add(42, "selu", strict<selu>);
  add(43, "swish", strict<apply<kSilu>>);
  add(44, "log1p", strict<apply<kLog1p>>);
  add(45, "erf", strict<apply<kErf>>);
  add(46, "acosh", strict<apply<kAcosh>>);
  add(47, "asinh", strict<apply<kAsinh>>);
  add(48, "rint", strict<apply<kRoundToEven>>);
  add(49, "logsigmoid", strict<[](Value x) { return -softplus(-x); }>);
  add(50, "erfc", strict<apply<kErfc>>);
  add(51, "expm1", strict<apply<kExpm1>>);
  add(52, "atanh", strict<apply<kAtanh>>);
  add(53, "gelu", strict<[](Value x) { return x * sigmoid(kGeluGain * x); }>);
  add(54, "_geluderivative", strict<[](Value x) { return swish_slope(kGeluGain * x); }>);
  add(55, "precise_gelu", strict<precise_gelu>);
  add(56, "_precise_geluderivative", strict<precise_gelu_slope>);
  add(57, "mish", strict<[](Value x) { return x * tanh(softplus(x)); }>);
  add(58, "_mishderivative", strict<mish_slope>);
}

}  // namespace

void add_legacy_transforms(LegacyOps& ops) {
  using enum graph::OpFamily;
  ops.add(kTransformFloat, 1, "sqrt", floating<apply<kSqrt>>);
  ops.add(kTransformFloat, 3, "rsqrt", floating<[](Value x) { return 1 / sqrt(x); }>);
  add_same(ops);
  add_predicates(ops);
  add_strict(ops);
  // The conversion is the runtime's, which gives every result the dtype that the file declares.
  ops.add(kTransformAny, 0, "old_assign", [](const Call& op) { return op.input(0); });
}

}  // namespace flatrun::ops::samediff
