#include <algorithm>

#include "graph/flatgraph/codes.h"
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

using enum BinaryOp;

template <BinaryOp kOp>
Value pairwise(const Call& op) {
  const auto [x, y] = binary_operands(op);
  return binary(kOp, x, y);
}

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

Value assign(Value x, Value y) { return broadcast_to(y, broadcast_shapes(x.shape(), y.shape())); }

template <UnaryOp kOp>
Value of_float(const Call& op) {
  require_float(op.input(0).type());
  return unary(kOp, op.input(0));
}

template <DType kDType>
Value converted(const Call& op) {
  return cast(op.input(0), kDType);
}

Value test_scalar(const Call& op) {
  require(op.input(0).size() > 0, "the input must not be empty");
  return reshape(take(flatten(op.input(0)), 0, 0), {1, 1}) + 2;
}

// As in TensorFlow: unless the two shapes are equal, each operand's gradient is summed over all its axes of extent 1.
Values broadcast_gradient_args(const Call& op) {
  for (const Value shape : {op.input(0), op.input(1)}) {
    require(shape.rank() <= 1 && is_integer(shape.dtype()), "a shape must be a vector of integers, found {}",
            shape.type());
  }
  const Shape a = op.input(0).read_ints();
  const Shape b = op.input(1).read_ints();
  require(std::ranges::all_of(join(a, b), [](Int extent) { return extent >= 0; }),
          "an extent must not be negative, found {} and {}", a, b);
  const Int rank = std::ssize(broadcast_shapes(a, b));
  const auto summed_axes = [&](const Shape& shape) {
    const Shape padded = join(Shape(rank - shape.size(), 1), shape);
    Ints axes;
    for (Int axis = 0; axis < rank && a != b; ++axis) {
      if (padded[axis] == 1) axes.push_back(axis);
    }
    return cast(int64s(op.program(), axes), op.input(0).dtype());
  };
  return {summed_axes(a), summed_axes(b)};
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
  ops.add({"cast", "Cast"},
          [](const Call& op) { return cast(op.input(0), graph::dtype_from_samediff(op.int_arg(0))); });
  ops.add("to_float16", converted<DType::kFloat16>);
  ops.add("to_float32", converted<DType::kFloat32>);
  ops.add("to_double", converted<DType::kFloat64>);
  ops.add("to_int32", converted<DType::kInt32>);
  ops.add("to_int64", converted<DType::kInt64>);
  ops.add("to_uint32", converted<DType::kUInt32>);
  ops.add("to_uint64", converted<DType::kUInt64>);
  ops.add("test_scalar", test_scalar);
  ops.add({"broadcastgradientargs", "BroadcastGradientArgs"}, broadcast_gradient_args);
}

}  // namespace flatrun::ops::samediff
