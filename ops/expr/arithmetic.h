// Elementwise expressions. Operands broadcast as in NumPy and must have one dtype, which a plain number adopts.
#pragma once

#include <type_traits>

#include "ops/primitives/elementwise.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// A value, or a number to be made into one.
class Operand {
 public:
  Operand(Value value) : value_(value), is_number_(false) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number number) : number_(static_cast<double>(number)) {}

  // A number takes the program and dtype of `other`, which must then be a value.
  Value beside(const Operand& other) const;

 private:
  Value value_;
  double number_ = 0;
  bool is_number_ = true;
};

Value scalar(Program& program, DType dtype, double number);
Value scalar_like(Value x, double number);
Value full(Program& program, const TensorType& type, double number);
Value full_like(Value x, double number);
Value int64s(Program& program, const Ints& values);
// `count` values from `start` on, `step` apart, of the dtype of those two scalars.
Value progression(Value start, Value step, Int count);

Value cast(Value x, DType dtype);
// Integers and bools become float32; floats stay.
Value to_float(Value x);

// Integers keep their dtype: a function that leaves the integers is computed in float64 and truncated.
Value unary(UnaryOp op, Value x, double alpha = 0, double beta = 0);
Value binary(BinaryOp op, Operand a, Operand b);

// The condition may have any dtype; what is not 0 is true.
Value where(Value condition, Operand if_true, Operand if_false);

Value pow(Operand base, Operand exponent);
Value floor_divide(Value a, Operand b);
// Logical for bool, bitwise for integers.
Value operator~(Value x);
Value is_nan(Value x);
Value is_inf(Value x);
Value is_finite(Value x);

inline Value operator+(Operand a, Operand b) { return binary(BinaryOp::kAdd, a, b); }
inline Value operator-(Operand a, Operand b) { return binary(BinaryOp::kSubtract, a, b); }
inline Value operator*(Operand a, Operand b) { return binary(BinaryOp::kMultiply, a, b); }
inline Value operator/(Operand a, Operand b) { return binary(BinaryOp::kDivide, a, b); }
inline Value operator&(Operand a, Operand b) { return binary(BinaryOp::kAnd, a, b); }
inline Value operator|(Operand a, Operand b) { return binary(BinaryOp::kOr, a, b); }
inline Value operator^(Operand a, Operand b) { return binary(BinaryOp::kXor, a, b); }
inline Value operator<(Operand a, Operand b) { return binary(BinaryOp::kLess, a, b); }
inline Value operator<=(Operand a, Operand b) { return binary(BinaryOp::kLessEqual, a, b); }
inline Value operator>(Operand a, Operand b) { return b < a; }
inline Value operator>=(Operand a, Operand b) { return b <= a; }
inline Value equal(Operand a, Operand b) { return binary(BinaryOp::kEqual, a, b); }
inline Value not_equal(Operand a, Operand b) { return binary(BinaryOp::kNotEqual, a, b); }
inline Value maximum(Operand a, Operand b) { return binary(BinaryOp::kMaximum, a, b); }
inline Value minimum(Operand a, Operand b) { return binary(BinaryOp::kMinimum, a, b); }

inline Value operator-(Value x) { return unary(UnaryOp::kNegate, x); }
inline Value abs(Value x) { return unary(UnaryOp::kAbs, x); }
inline Value sign(Value x) { return unary(UnaryOp::kSign, x); }
inline Value floor(Value x) { return unary(UnaryOp::kFloor, x); }
inline Value square(Value x) { return x * x; }
inline Value sqrt(Value x) { return unary(UnaryOp::kSqrt, x); }
inline Value exp(Value x) { return unary(UnaryOp::kExp, x); }
inline Value log(Value x) { return unary(UnaryOp::kLog, x); }
inline Value log1p(Value x) { return unary(UnaryOp::kLog1p, x); }
inline Value tanh(Value x) { return unary(UnaryOp::kTanh, x); }
inline Value sigmoid(Value x) { return unary(UnaryOp::kSigmoid, x); }
inline Value softplus(Value x) { return unary(UnaryOp::kSoftplus, x); }
inline Value relu(Value x) { return unary(UnaryOp::kRelu, x); }
inline Value clip(Value x, double low, double high) { return unary(UnaryOp::kClip, x, low, high); }

}  // namespace flatrun::ops
