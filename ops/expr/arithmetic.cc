#include "ops/expr/arithmetic.h"

#include <limits>

#include "graph/tensor/dtype.h"
#include "ops/expr/indexing.h"
#include "ops/expr/shapes.h"
#include "ops/expr/strings.h"

namespace flatrun::ops {
namespace {

Value integer_unary(UnaryOp op, Value x, double alpha, double beta) {
  using enum UnaryOp;
  switch (op) {
    case kFloor:
    case kCeil:
    case kTruncate:
    case kRoundToEven:
    case kRoundAway:
    case kReplaceNan:
      return x;
    case kNegate:
      return 0 - x;
    case kAbs:
      return is_signed_integer(x.dtype()) ? maximum(x, -x) : x;
    case kSign:
      return cast(x > 0, x.dtype()) - cast(x < 0, x.dtype());
    case kRelu:
      return maximum(x, 0);
    case kClip:
      return minimum(maximum(x, alpha), beta);
    default:
      return cast(unary(op, cast(x, DType::kFloat64), alpha, beta), x.dtype());
  }
}

}  // namespace

Value Operand::beside(const Operand& other) const { return is_number_ ? scalar_like(other.value_, number_) : value_; }

Value scalar(Program& program, DType dtype, double number) {
  if (is_half(dtype)) return cast(scalar(program, DType::kFloat64, number), dtype);  // its op sees it unrounded
  return program.constant(Tensor::of<double>({}, {number}).to(dtype));
}

Value scalar_like(Value x, double number) { return scalar(x.program(), x.dtype(), number); }

Value full(Program& program, const TensorType& type, double number) {
  return broadcast_to(scalar(program, type.dtype, number), type.shape);
}

Value full_like(Value x, double number) { return full(x.program(), x.type(), number); }

Value int64s(Program& program, const Ints& values) {
  return program.constant(Tensor::of({std::ssize(values)}, values));
}

Value progression(Value start, Value step, Int count) {
  const DType wide = is_float(start.dtype()) ? DType::kFloat64 : DType::kInt64;
  const Value offsets = cast(iota(start.program(), count), wide) * cast(reshape(step, {}), wide);
  return cast(cast(reshape(start, {}), wide) + offsets, start.dtype());
}

Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::kString) return strings_to_numbers(x, dtype);
  return dtype == DType::kString ? numbers_to_strings(x) : emit(Cast{dtype}, {x});
}

Value to_float(Value x) { return is_float(x.dtype()) ? x : cast(x, DType::kFloat32); }

Value unary(UnaryOp op, Value x, double alpha, double beta) {
  if (op == UnaryOp::kIdentity) return x;
  return is_integer(x.dtype()) ? integer_unary(op, x, alpha, beta) : emit(Unary{op, alpha, beta}, {x});
}

Value binary(BinaryOp op, Operand a, Operand b) { return emit(Binary{op}, {a.beside(b), b.beside(a)}); }

Value where(Value condition, Operand if_true, Operand if_false) {
  return emit(Select{}, {cast(condition, DType::kBool), if_true.beside(if_false), if_false.beside(if_true)});
}

Value pow(Operand base, Operand exponent) {
  const Value x = base.beside(exponent);
  const Value y = exponent.beside(base);
  if (y.rank() <= x.rank() && y.dtype() == x.dtype()) {
    if (is_half(x.dtype())) return cast(pow(cast(x, DType::kFloat32), cast(y, DType::kFloat32)), x.dtype());
    const std::optional<double> power = y.known_scalar();
    if (power == 1) return x;
    if (power == 2) return x * x;
    if (power == 3) return x * x * x;
  }
  return binary(BinaryOp::kPower, x, y);
}

Value floor_divide(Value a, Operand b) {
  if (is_float(a.dtype())) return floor(a / b);
  const Value remainder = binary(BinaryOp::kTruncMod, a, b);
  const Value rounded_up = not_equal(remainder, 0) & ((remainder < 0) ^ (b.beside(a) < 0));
  return a / b - cast(rounded_up, a.dtype());
}

Value operator~(Value x) { return x ^ cast(scalar(x.program(), DType::kInt8, -1), x.dtype()); }

Value is_nan(Value x) { return not_equal(x, x); }

Value is_inf(Value x) { return equal(abs(to_float(x)), std::numeric_limits<double>::infinity()); }

Value is_finite(Value x) { return abs(to_float(x)) < std::numeric_limits<double>::infinity(); }

}  // namespace flatrun::ops
