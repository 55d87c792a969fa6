// Where SameDiff's broadcasting differs from NumPy's, and how gradients undo it.
#pragma once

#include <utility>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// Of shape [], [1] or [1, 1].
inline bool is_scalar_like(Value x) { return x.size() == 1 && x.rank() <= 2; }

// Whether x may be SameDiff's shapeless empty array, which is read as [0].
inline bool is_shapeless(Value x) { return x.rank() == 1 && x.size() == 0; }

// That array broadcasts with anything, to an empty result. So an x that [0] does not broadcast with becomes it too.
inline Value emptied_beside(Value other, Value x) {
  return is_shapeless(other) && x.rank() > 0 && x.extent(-1) > 1 ? slice(flatten(x), 0, 0, 0) : x;
}

// Two operands, such that NumPy's rule gives SameDiff's shape. A scalar-like one adds no axes to one that is not.
inline std::pair<Value, Value> aligned(Value x, Value y) {
  x = emptied_beside(y, x);
  y = emptied_beside(x, y);
  if (is_scalar_like(x) != is_scalar_like(y)) {
    Value& single = is_scalar_like(x) ? x : y;
    single = reshape(single, {});
  }
  return {x, y};
}

// Inputs 0 and 1 of a binary op. Nothing is promoted: y takes the dtype of x.
inline std::pair<Value, Value> binary_operands(const Call& op) {
  return aligned(op.input(0), cast(op.input(1), op.input(0).dtype()));
}

template <BinaryOp kOp>
Value pairwise(const Call& op) {
  const auto [x, y] = binary_operands(op);
  return binary(kOp, x, y);
}

// y in the place of x.
inline Value assign(Value x, Value y) { return broadcast_to(y, broadcast_shapes(x.shape(), y.shape())); }

// Sums a gradient over the axes along which `operand` was repeated. The result has the operand's shape and dtype.
inline Value unbroadcast(Value gradient, Value operand) {
  const Value padded = with_rank(operand, gradient.rank());
  Ints repeated;
  for (Int axis = -gradient.rank(); axis < 0; ++axis) {
    if (padded.extent(axis) != gradient.extent(axis)) repeated.push_back(axis);
  }
  return cast(reshape(sum(gradient, repeated), operand.shape()), operand.dtype());
}

}  // namespace flatrun::ops::samediff
