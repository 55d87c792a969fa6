// Running sums and products.
#include "ops/samediff/call.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

struct ScanOptions {
  Ints axes;
  bool exclusive = false;
  bool reverse = false;
};

ScanOptions read_options(const Call& op, bool has_axes_input) {
  return {has_axes_input ? op.input(1).read_ints() : op.int_args(2), op.int_arg(0, 0) == 1, op.int_arg(1, 0) == 1};
}

// Several axes make one scan over all the elements that they span, in row-major order. No axes span everything.
Value scan(ReduceOp op, Value x, const ScanOptions& options) {
  const auto along = [&](Value lines, Int axis) {
    return emit(Scan{op, axis, options.exclusive, options.reverse}, {lines});
  };
  const Ints axes = options.axes.empty() ? all_axes(x) : normalize_axes(options.axes, x.rank());
  if (axes.size() == 1) return along(x, axes[0]);
  const Ints order = join(other_axes(axes, x.rank()), axes);
  const Value moved = transpose(x, order);
  const Value scanned = along(as_matrix(moved, x.rank() - std::ssize(axes)), 1);
  return transpose(reshape(scanned, moved.shape()), inverse_permutation(order));
}

template <ReduceOp kOp>
Value cumulative(const Call& op) {
  return scan(kOp, op.input(0), read_options(op, op.has_input(1)));
}

Value cumsum_gradient(Value /*x*/, Value gradient, const ScanOptions& options) {
  return scan(ReduceOp::kSum, gradient, {options.axes, options.exclusive, !options.reverse});
}

// Two defects of libnd4j are kept: without axes the result is 0, and with neither flag the sum runs the wrong way.
Value cumprod_gradient(Value x, Value gradient, const ScanOptions& options) {
  if (options.axes.empty()) return full_like(x, 0);
  const Value weighted = gradient * scan(ReduceOp::kProduct, x, options);
  if (!options.exclusive && !options.reverse) return scan(ReduceOp::kSum, weighted / x, {options.axes, true, false});
  return cumsum_gradient(x, weighted, options) / x;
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
