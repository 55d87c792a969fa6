#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

// For each element of the result, before it is summed into the operand that the element came from.
struct Gradients {
  Value x;
  Value y;
};

// Inputs: x, y, and the gradient g of their result.
template <Gradients (*kFormula)(Value x, Value y, Value g)>
Values backward(const Call& op) {
  const Value first = widened_float(op.input(0));
  const auto [x, y] = aligned(first, cast(op.input(1), first.dtype()));
  const Shape shape = broadcast_shapes(x.shape(), y.shape());
  const Value g = cast(op.input(2), x.dtype());
  if (element_count(shape) == 0 && g.size() == 0) return {full_like(op.input(0), 0), full_like(op.input(1), 0)};
  require(with_rank(g, kMaxRank).shape() == join(Shape(kMaxRank - shape.size(), 1), shape),
          "the gradient must have shape {}, found {}", shape, g.shape());
  const Gradients gradients = kFormula(x, y, reshape(g, shape));
  return {unbroadcast(gradients.x, op.input(0)), unbroadcast(gradients.y, op.input(1))};
}

Gradients add(Value /*x*/, Value /*y*/, Value g) { return {g, g}; }

Gradients subtract(Value /*x*/, Value /*y*/, Value g) { return {g, -g}; }

Gradients reverse_subtract(Value /*x*/, Value /*y*/, Value g) { return {-g, g}; }

Gradients squared_subtract(Value x, Value y, Value g) {
  const Value for_x = 2 * g * (x - y);
  return {for_x, -for_x};
}

Gradients multiply(Value x, Value y, Value g) { return {g * y, g * x}; }

Gradients divide(Value x, Value y, Value g) {
  const Value for_x = g / y;
  return {for_x, -for_x * (x / y)};
}

Gradients reverse_divide(Value x, Value y, Value g) {
  const auto [for_y, for_x] = divide(y, x, g);
  return {for_x, for_y};
}

Gradients piecewise_constant(Value /*x*/, Value /*y*/, Value g) { return {full_like(g, 0), full_like(g, 0)}; }

// The quotient is the one that goes with the remainder: x / y itself can round up to a whole number.
Gradients floor_mod(Value x, Value y, Value g) {
  return {g, -g * unary(UnaryOp::kRoundToEven, (x - binary(BinaryOp::kFloorMod, x, y)) / y)};
}

Gradients power(Value x, Value y, Value g) { return {g * power_slope(x, y), g * pow(x, y) * where(x <= 0, 0, log(x))}; }

// In a tie each gets half, so that the larger of x and x has the slope 1.
Gradients larger(Value x, Value y, Value g) {
  const Value if_tied = where(equal(x, y), g / 2, 0);
  return {where(x > y, g, if_tied), where(x < y, g, if_tied)};
}

Gradients smaller(Value x, Value y, Value g) { return larger(y, x, g); }

Gradients assign(Value /*x*/, Value /*y*/, Value g) { return {full_like(g, 0), g}; }

}  // namespace

void add_arithmetic_gradients(Ops& ops) {
  ops.add("add_bp", backward<add>);
  ops.add("subtract_bp", backward<subtract>);
  ops.add("reversesubtract_bp", backward<reverse_subtract>);
  ops.add("squaredsubtract_bp", backward<squared_subtract>);
  ops.add("multiply_bp", backward<multiply>);
  ops.add("divide_bp", backward<divide>);
  ops.add("realdiv_bp", backward<divide>);
  ops.add("reversedivide_bp", backward<reverse_divide>);
  ops.add("floordiv_bp", backward<piecewise_constant>);
  ops.add("floormod_bp", backward<floor_mod>);
  ops.add("mod_bp", backward<floor_mod>);
  ops.add("reversemod_bp", backward<piecewise_constant>);
  ops.add("Pow_bp", backward<power>);
  ops.add("maximum_bp", backward<larger>);
  ops.add("minimum_bp", backward<smaller>);
  ops.add("assign_bp", backward<assign>);
}

}  // namespace flatrun::ops::samediff
