// Running sums and products.
#include "ops/primitives/recurrent.h"
#include "ops/samediff/call.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/groups.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

struct ScanOptions {
  Ints axes;
  bool exclusive = false;
  bool reverse = false;
};

// No axes span everything.
ScanOptions read_options(const Call& op, bool has_axes_input) {
  const Ints axes = has_axes_input ? op.input(1).read_ints() : op.int_args(2);
  return {axes.empty() ? all_axes(op.input(0)) : axes, op.int_arg(0, 0) == 1, op.int_arg(1, 0) == 1};
}

// Several axes make one scan over all the elements that they span.
Value scan(ReduceOp op, Value x, const ScanOptions& options) {
  const auto along = [&](Value lines, Int axis) {
    return emit(Scan{op, axis, options.exclusive, options.reverse}, {lines});
  };
  if (options.axes.size() == 1) return along(x, x.axis(options.axes[0]));
  const Groups groups(x, options.axes);
  return groups.restored(along(groups.rows_of(x), 1));
}

template <ReduceOp kOp>
Value cumulative(const Call& op) {
  return scan(kOp, op.input(0), read_options(op, op.has_input(1)));
}

Value cumsum_gradient(Value /*x*/, Value gradient, const ScanOptions& options) {
  return scan(ReduceOp::kSum, gradient, {options.axes, options.exclusive, !options.reverse});
}

// The product of the elements before each, times the gradients from there on, each weighted by the elements between.
// Nothing is divided, so x may hold zeros.
Value cumprod_gradient(Value x, Value gradient, const ScanOptions& options) {
  const Groups groups(x, options.axes);
  const auto against_the_scan = [&](Value steps) { return options.reverse ? steps : flip(steps, {0}); };
  const auto steps_of = [&](Value y) { return against_the_scan(transposed(groups.rows_of(cast(y, DType::kFloat64)))); };
  const Value factors = steps_of(x);
  const Value terms = steps_of(gradient);
  const Value zeros = full(x.program(), {DType::kFloat64, {factors.extent(1)}}, 0);
  const Value later = options.exclusive ? delayed(zeros, emit(LinearRecurrence{}, {factors, terms, zeros}))
                                        : emit(LinearRecurrence{}, {delayed(zeros, factors), terms, zeros});
  const Value earlier = emit(Scan{.op = ReduceOp::kProduct, .exclusive = true, .reverse = true}, {factors});
  return cast(groups.restored(transposed(against_the_scan(earlier * later))), x.dtype());
}

// Inputs: x, the axes if they are an input, the gradient. Such axes get a result too, which is all ones.
template <Value (*kGradient)(Value, Value, const ScanOptions&)>
Values cumulative_bp(const Call& op) {
  const Value x = op.input(0);
  const bool has_axes_input = op.has_input(2);
  const Value gradient = checked_gradient(op.input(has_axes_input ? 2 : 1), x.type());
  Values results{kGradient(x, gradient, read_options(op, has_axes_input))};
  if (has_axes_input) results.push_back(full_like(op.input(1), 1));
  return results;
}

}  // namespace

void add_scans(Ops& ops) {
  ops.add("cumsum", cumulative<ReduceOp::kSum>);
  ops.add("cumprod", cumulative<ReduceOp::kProduct>);
  ops.add("cumsum_bp", cumulative_bp<cumsum_gradient>);
  ops.add("cumprod_bp", cumulative_bp<cumprod_gradient>);
}

}  // namespace flatrun::ops::samediff
