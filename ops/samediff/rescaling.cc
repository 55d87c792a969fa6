// Ops that scale each group of elements by a statistic of that group.
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// There is no epsilon. A constant group gives 0 / 0, which the ops turn into 0.
struct Standardized {
  Standardized(const Call& op, bool has_axes_input) : axes(has_axes_input ? op.input(1).read_ints() : op.int_args()) {
    require(!axes.empty(), "the axes are missing: give a second input or integer arguments");
    const Value x = widened_float(op.input(0));
    // The mean of equal numbers can round to another number, but that of zeros cannot.
    const Value shifted = x - smallest(x, axes);
    const Value centered = shifted - mean(shifted, axes);
    deviation = sqrt(mean(square(centered), axes));
    y = centered / deviation;
  }

  Ints axes;
  Value deviation;
  Value y;
};

Value without_nan(const Call& op, Value result) { return cast(where(is_nan(result), 0, result), op.input(0).dtype()); }

Value standardize_bp(const Call& op) {
  const auto [axes, deviation, y] = Standardized(op, op.has_input(2));
  const Value g = widened(shaped_input(op, op.has_input(2) ? 2 : 1, y.shape(), "the gradient"));
  return without_nan(op, (g - mean(g, axes) - y * mean(g * y, axes)) / deviation);
}

Value clip_by_average_norm_bp(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Value g = widened(shaped_input(op, 1, x.shape(), "the gradient"));
  const Ints axes = op.int_args().empty() ? all_axes(x) : op.int_args();
  const Value squares = sum_of_squares(x, axes);
  const Value norm = sqrt(squares) / reduced_count(x, axes);
  const double limit = op.float_arg(0);
  return cast(where(norm > limit, limit / norm * (g - x * (sum(x * g, axes) / squares)), g), op.input(1).dtype());
}

}  // namespace

void add_rescaling(Ops& ops) {
  ops.add("standardize", [](const Call& op) { return without_nan(op, Standardized(op, op.has_input(1)).y); });
  ops.add("standardize_bp", standardize_bp);
  ops.add("clipbyavgnorm_bp", clip_by_average_norm_bp);
}

}  // namespace flatrun::ops::samediff
