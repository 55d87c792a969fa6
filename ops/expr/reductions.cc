#include "ops/expr/reductions.h"

#include "ops/expr/expr.h"

namespace flatrun::ops {

Ints all_axes(Value x) { return axis_range(0, x.rank()); }

Int reduced_count(Value x, const Ints& axes) { return element_count(pick(x.shape(), normalize_axes(axes, x.rank()))); }

Value reduce(ReduceOp op, Value x, const Ints& axes) {
  if (op == ReduceOp::kMean && is_integer(x.dtype())) {
    const DType wide = x.dtype() == DType::kUInt64 ? DType::kUInt64 : DType::kInt64;
    return cast(sum(cast(x, wide), axes) / reduced_count(x, axes), x.dtype());
  }
  Ints left = normalize_axes(axes, x.rank());
  while (!left.empty()) {
    Reduce run{op, left.back(), left.back()};
    for (left.pop_back(); !left.empty() && left.back() == run.first - 1; left.pop_back()) --run.first;
    x = emit(run, {x});
  }
  return x;
}

Value norm1(Value x, const Ints& axes) { return sum(abs(x), axes); }

Value norm2(Value x, const Ints& axes) { return sqrt(sum_of_squares(x, axes)); }

Value sum_of_squares(Value x, const Ints& axes) { return sum(square(x), axes); }

Value log_sum_exp(Value x, const Ints& axes) {
  if (!is_float(x.dtype())) return cast(log_sum_exp(cast(x, DType::kFloat64), axes), x.dtype());
  const Value peak = largest(x, axes);
  const Value shift = where(is_finite(peak), peak, 0);
  return shift + log(sum(exp(x - shift), axes));
}

Value total(Value x) { return reshape(sum(x, all_axes(x)), {}); }

Value softmax(Value x, Int axis) { return emit(Softmax{x.axis(axis), false}, {x}); }

Value log_softmax(Value x, Int axis) { return emit(Softmax{x.axis(axis), true}, {x}); }

Value standardize(Value x, Int first_axis, double epsilon) {
  const Int first = x.axis(first_axis);
  const Int length = reduced_count(x, axis_range(first, x.rank()));
  const Value rows = reshape(x, join(pick(x.shape(), axis_range(0, first)), {length}));
  const TensorType row{x.dtype(), {length}};
  return reshape(emit(LayerNorm{epsilon}, {rows, full(x.program(), row, 1), full(x.program(), row, 0)}), x.shape());
}

}  // namespace flatrun::ops
