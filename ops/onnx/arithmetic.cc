#include <numeric>

#include "graph/formats/onnx/codes.h"
#include "ops/expr/bits.h"
#include "ops/expr/rounding.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

using enum UnaryOp;
using enum BinaryOp;

template <UnaryOp kOp>
Value function(const Call& op) {
  return unary(kOp, op.input(0));
}

template <BinaryOp kOp>
Value pairwise(const Call& op) {
  return binary(kOp, op.input(0), op.input(1));
}

template <BinaryOp kOp>
Value variadic(const Call& op) {
  return std::accumulate(op.inputs().begin() + 1, op.inputs().end(), op.input(0),
                         [](Value a, Value b) { return binary(kOp, a, b); });
}

Value power(const Call& op) {
  const Value x = op.input(0);
  const Value y = op.input(1);
  const bool fits = x.dtype() == y.dtype() || (is_integer(x.dtype()) && is_integer(y.dtype())) ||
                    (is_float(x.dtype()) && (y.known_scalar() == 2 || y.known_scalar() == 3));
  if (fits) return pow(x, cast(y, x.dtype()));
  return cast(pow(cast(x, DType::kFloat64), cast(y, DType::kFloat64)), x.dtype());
}

Value is_infinite(const Call& op) {
  const Value x = op.input(0);
  const Value counted = where(x > 0, scalar(op.program(), DType::kBool, op.flag("detect_positive", true)),
                              op.flag("detect_negative", true));
  return is_inf(op.program().keep_rounded(x)) & counted;
}

Value shift(const Call& op) {
  const std::string direction = op.string_attr("direction");
  require(direction == "LEFT" || direction == "RIGHT", "the direction must be LEFT or RIGHT, found '{}'", direction);
  return binary(direction == "LEFT" ? kShiftLeft : kShiftRight, op.input(0), op.input(1));
}

Value cast_to(const Call& op, DType dtype) {
  // Both concern 8-bit floats only.
  op.ignore("saturate");
  op.ignore("round_mode");
  return explicit_cast(op.input(0), dtype);
}

Value bit_cast(const Call& op) {
  const Value x = op.input(0);
  return reinterpret(x, {graph::dtype_from_onnx(op.int_attr("to")), x.shape()});
}

Value gemm(const Call& op) {
  const auto scaled = [](Value x, double factor) {
    if (factor == 1) return x;
    return is_float(x.dtype()) ? x * factor : cast(cast(x, DType::kFloat64) * factor, x.dtype());
  };
  const Value a = op.input(0);
  const Value b = op.input(1);
  require(b.rank() == 2 && (a.rank() == 2 || op.opset() >= 29), "expected matrices, found {} and {}", a.shape(),
          b.shape());
  const Value y = scaled(matmul(op.flag("transA") && a.rank() > 1 ? transposed(a) : a,  //
                                op.flag("transB") ? transposed(b) : b),
                         op.float_attr("alpha", 1));
  const double beta = op.float_attr("beta", 1);
  if (!op.has_input(2) || beta == 0) return y;
  require(broadcasts_to(op.input(2).shape(), y.shape()), "C of shape {} does not broadcast to {}", op.input(2).shape(),
          y.shape());
  return y + scaled(op.input(2), beta);
}

}  // namespace

void add_arithmetic(Ops& ops) {
  ops.add("Abs", function<kAbs>);
  ops.add("Acos", function<kAcos>);
  ops.add("Acosh", function<kAcosh>);
  ops.add("Asin", function<kAsin>);
  ops.add("Asinh", function<kAsinh>);
  ops.add("Atan", function<kAtan>);
  ops.add("Atanh", function<kAtanh>);
  ops.add("Ceil", function<kCeil>);
  ops.add("Cos", function<kCos>);
  ops.add("Cosh", function<kCosh>);
  ops.add("Erf", function<kErf>);
  ops.add("Exp", function<kExp>);
  ops.add("Expm1", function<kExpm1>);
  ops.add("Floor", function<kFloor>);
  ops.add("Log", function<kLog>);
  ops.add("Log1p", function<kLog1p>);
  ops.add("Neg", function<kNegate>);
  ops.add("Round", function<kRoundToEven>);
  ops.add("Sign", function<kSign>);
  ops.add("Sin", function<kSin>);
  ops.add("Sinh", function<kSinh>);
  ops.add("Sqrt", function<kSqrt>);
  ops.add("Tan", function<kTan>);
  ops.add("Reciprocal", [](const Call& op) { return 1 / op.input(0); });
  ops.add("IsNaN", [](const Call& op) { return is_nan(op.input(0)); });
  ops.add("IsInf", is_infinite);

  ops.add("Add", pairwise<kAdd>);
  ops.add("Sub", pairwise<kSubtract>);
  ops.add("Mul", pairwise<kMultiply>);
  ops.add("Div", pairwise<kDivide>);
  ops.add("Pow", power);
  ops.add("Mod", [](const Call& op) { return op.flag("fmod") ? pairwise<kTruncMod>(op) : pairwise<kFloorMod>(op); });
  ops.add("Sum", variadic<kAdd>);
  ops.add("Max", variadic<kMaximum>);
  ops.add("Min", variadic<kMinimum>);
  ops.add("Mean", [](const Call& op) { return variadic<kAdd>(op) / op.input_count(); });

  ops.add("Equal", pairwise<kEqual>);
  ops.add("Less", pairwise<kLess>);
  ops.add("LessOrEqual", pairwise<kLessEqual>);
  ops.add("Greater", [](const Call& op) { return op.input(0) > op.input(1); });
  ops.add("GreaterOrEqual", [](const Call& op) { return op.input(0) >= op.input(1); });
  ops.add("Where", [](const Call& op) { return where(op.input(0), op.input(1), op.input(2)); });

  ops.add("And", pairwise<kAnd>);
  ops.add("Or", pairwise<kOr>);
  ops.add("Xor", pairwise<kXor>);
  ops.add("Not", [](const Call& op) { return ~op.input(0); });
  ops.add("BitwiseAnd", pairwise<kAnd>);
  ops.add("BitwiseOr", pairwise<kOr>);
  ops.add("BitwiseXor", pairwise<kXor>);
  ops.add("BitwiseNot", [](const Call& op) { return ~op.input(0); });
  ops.add("BitShift", shift);

  ops.add("Cast", [](const Call& op) { return cast_to(op, graph::dtype_from_onnx(op.int_attr("to"))); });
  ops.add("CastLike", [](const Call& op) { return cast_to(op, op.input(1).dtype()); });
  ops.add("BitCast", bit_cast);

  ops.add("MatMul", [](const Call& op) { return matmul(op.input(0), op.input(1)); });
  ops.add("Gemm", gemm);
}

}  // namespace flatrun::ops::onnx
