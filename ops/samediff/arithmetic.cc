#include "graph/formats/flatgraph/codes.h"
#include "ops/expr/rounding.h"
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

using enum BinaryOp;

template <BinaryOp kOp>
Value reversed(const Call& op) {
  const auto [x, y] = binary_operands(op);
  return binary(kOp, y, x);
}

template <auto kFormula>
Value formula(const Call& op) {
  const auto [x, y] = binary_operands(op);
  return kFormula(x, y);
}

template <BinaryOp kOp>
Value boolean(const Call& op) {
  const auto [x, y] = binary_operands(op);
  return bitwise(kOp, x, y);
}

Value truncate_divide(Value x, Value y) { return truncate(x / y); }

// The sign is that of y for floats, but that of x for integers.
Value mod(Value x, Value y) { return binary(is_float(x.dtype()) ? kFloorMod : kTruncMod, x, y); }

template <UnaryOp kOp>
Value of_float(const Call& op) {
  require_float(op.input(0).type());
  return unary(kOp, op.input(0));
}

template <DType kDType>
Value converted(const Call& op) {
  return explicit_cast(op.input(0), kDType);
}

Value clip_by_value(const Call& op) {
  const double low = op.float_arg(0);
  const double high = op.float_arg(1);
  require(low <= high, "the lower bound {} must not exceed the upper bound {}", low, high);
  return clip(op.input(0), low, high);
}

Value test_scalar(const Call& op) {
  require(op.input(0).size() > 0, "the input must not be empty");
  return reshape(take(flatten(op.input(0)), 0, 0), {1, 1}) + 2;
}

}  // namespace

void add_arithmetic(Ops& ops) {
  ops.add("add", pairwise<kAdd>);
  ops.add({"subtract", "Sub", "sub"}, pairwise<kSubtract>);
  ops.add({"reversesubtract", "RSub"}, reversed<kSubtract>);
  ops.add({"squaredsubtract", "squareddifference"}, [](const Call& op) { return square(pairwise<kSubtract>(op)); });
  ops.add({"multiply", "Mul"}, pairwise<kMultiply>);
  ops.add({"divide", "Div"}, pairwise<kDivide>);
  ops.add({"realdiv", "RealDiv"}, pairwise<kDivide>);
  ops.add({"reversedivide", "RDiv"}, reversed<kDivide>);
  ops.add("divide_no_nan", formula<divide_or_zero>);
  ops.add("floordiv", formula<floor_divide>);
  ops.add("truncatediv", formula<truncate_divide>);
  ops.add("floormod", pairwise<kFloorMod>);
  ops.add("mod", formula<mod>);
  ops.add("reversemod", formula<reversed_remainder>);
  ops.add("Pow", formula<pow>);
  ops.add("maximum", pairwise<kMaximum>);
  ops.add("minimum", pairwise<kMinimum>);
  ops.add("tf_atan2", pairwise<kAtan2>);
  ops.add({"assign", "set", "copy"}, formula<assign>);

  ops.add("boolean_and", boolean<kAnd>);
  ops.add("boolean_or", boolean<kOr>);
  ops.add("boolean_xor", boolean<kXor>);
  ops.add("boolean_not", [](const Call& op) { return ~cast(op.input(0), DType::kBool); });

  ops.add({"Log1p", "log1p"}, of_float<UnaryOp::kLog1p>);
  ops.add("square", [](const Call& op) { return square(op.input(0)); });
  ops.add({"Floor", "floor"}, [](const Call& op) { return floor(op.input(0)); });
  ops.add("rint", [](const Call& op) { return unary(UnaryOp::kRoundToEven, op.input(0)); });
  ops.add({"clipbyvalue", "ClipByValue"}, clip_by_value);
  ops.add({"cast", "Cast"},
          [](const Call& op) { return explicit_cast(op.input(0), graph::dtype_from_samediff(op.int_arg(0))); });
  ops.add("to_float16", converted<DType::kFloat16>);
  ops.add("to_float32", converted<DType::kFloat32>);
  ops.add("to_double", converted<DType::kFloat64>);
  ops.add("to_int32", converted<DType::kInt32>);
  ops.add("to_int64", converted<DType::kInt64>);
  ops.add("to_uint32", converted<DType::kUInt32>);
  ops.add("to_uint64", converted<DType::kUInt64>);
  ops.add("test_scalar", test_scalar);
}

}  // namespace flatrun::ops::samediff
