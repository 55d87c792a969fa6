// Expressions along axes. Reduced axes stay with extent 1, so that the result broadcasts against the input;
// squeeze(result, axes) drops them. No axes reduce nothing.
#pragma once

#include "ops/primitives/reduction.h"
#include "ops/program/program.h"

namespace flatrun::ops {

Ints all_axes(Value x);

// How many elements fall into each result.
Int reduced_count(Value x, const Ints& axes);

Value reduce(ReduceOp op, Value x, const Ints& axes);

inline Value sum(Value x, const Ints& axes) { return reduce(ReduceOp::kSum, x, axes); }
inline Value mean(Value x, const Ints& axes) { return reduce(ReduceOp::kMean, x, axes); }
inline Value product(Value x, const Ints& axes) { return reduce(ReduceOp::kProduct, x, axes); }
inline Value largest(Value x, const Ints& axes) { return reduce(ReduceOp::kMax, x, axes); }
inline Value smallest(Value x, const Ints& axes) { return reduce(ReduceOp::kMin, x, axes); }

Value norm1(Value x, const Ints& axes);
Value norm2(Value x, const Ints& axes);
Value sum_of_squares(Value x, const Ints& axes);
Value log_sum_exp(Value x, const Ints& axes);

// Of everything, as a scalar.
Value total(Value x);

Value softmax(Value x, Int axis);
Value log_softmax(Value x, Int axis);

// To mean 0 and variance 1 over the axes from `first_axis` on.
Value standardize(Value x, Int first_axis, double epsilon);

}  // namespace flatrun::ops
