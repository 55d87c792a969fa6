// The formulas that named and numbered ops share.
#pragma once

#include "ops/expr/expr.h"
#include "ops/expr/widening.h"

namespace flatrun::ops::samediff {

// 1 where the condition holds and 0 elsewhere, in the dtype of `like`.
inline Value indicator(Value condition, Value like) { return cast(condition, like.dtype()); }

inline Value cube(Value x) { return x * x * x; }
inline Value truncate(Value x) { return unary(UnaryOp::kTruncate, x); }

// Activations, and their derivatives with respect to x.
Value sigmoid_slope(Value x);
Value tanh_slope(Value x);
Value hard_sigmoid(Value x);
Value hard_sigmoid_slope(Value x);
Value hard_tanh(Value x);
Value hard_tanh_slope(Value x);
Value rational_tanh(Value x);
Value rational_tanh_slope(Value x);
Value rectified_tanh(Value x);
Value rectified_tanh_slope(Value x);
Value selu(Value x);
Value selu_slope(Value x);
Value softsign(Value x);
Value softsign_slope(Value x);
Value cube_slope(Value x);
// Of x to the power of y.
Value power_slope(Value x, Value y);

Value divide_or_zero(Value x, Value y);
// Of y by x, both cut to integers first. It has the sign of y.
Value reversed_remainder(Value x, Value y);
// Floats are cut to integers, and the result converted back.
Value bitwise(BinaryOp op, Value x, Value y);

// The Poisson loss of a count, given the log of the rate. `full` adds ln(count!), by Stirling's formula unless the
// count is 0.
Value log_poisson(Value count, Value log_rate, bool full);

// Reductions keep their axes, as those of ops/expr do.
Value norm_max(Value x, const Ints& axes);
Value norm_p(Value x, const Ints& axes, double exponent);
// n, or n - 1 if `corrected`. One element has variance 0 either way.
Int degrees_of_freedom(Value x, const Ints& axes, bool corrected);
Value variance(Value x, const Ints& axes, bool corrected);
// The row-major position of the first extreme within the axes.
Value position_of_largest(Value x, const Ints& axes);
Value position_of_smallest(Value x, const Ints& axes);

// For an integer dtype, a number that saturates to its largest.
double largest_finite(DType dtype);

// Whether this is the list [2147483647], which stands for every axis.
bool means_all_axes(const Ints& axes);

}  // namespace flatrun::ops::samediff
