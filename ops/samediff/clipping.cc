// Ops that scale tensors down until their norm is within a limit.
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// What brings a norm down to the limit in float argument 0.
Value shrinkage(const Call& op, Value norm) { return where(norm > op.float_arg(0), op.float_arg(0) / norm, 1); }

enum class Norm : std::uint8_t { kWhole, kPerElement };

// The integer arguments are the axes that each norm spans.
struct NormClip {
  NormClip(const Call& op, Norm kind) : x(widened(op.input(0))), axes(op.int_args()) {
    require_float(x.type());
    if (axes.empty()) axes = all_axes(x);
    squares = sum_of_squares(x, axes);
    factor = shrinkage(op, kind == Norm::kWhole ? sqrt(squares) : sqrt(squares) / reduced_count(x, axes));
  }

  Value x;
  Ints axes;
  Value squares;
  Value factor;
};

template <Norm kKind>
Value clip_by_norm(const Call& op) {
  const NormClip in(op, kKind);
  return cast(in.x * in.factor, op.input(0).dtype());
}

template <Norm kKind>
Value clip_by_norm_bp(const Call& op) {
  const auto [x, axes, squares, factor] = NormClip(op, kKind);
  const Value g = widened(shaped_input(op, 1, x.shape(), "the gradient"));
  return cast(where(factor < 1, factor * (g - x * (sum(x * g, axes) / squares)), g), op.input(1).dtype());
}

// Results: each input, scaled by one factor, then the norm of them all.
Values clip_by_global_norm(const Call& op) {
  Value squares = scalar_like(widened(op.input(0)), 0);
  for (const Value x : op.inputs()) {
    require_float(x.type());
    squares = squares + total(square(widened(x)));
  }
  const Value norm = sqrt(squares);
  const Value factor = shrinkage(op, norm);
  Values results;
  for (const Value x : op.inputs()) results.push_back(cast(widened(x) * factor, x.dtype()));
  results.push_back(cast(norm, op.input(0).dtype()));
  return results;
}

}  // namespace

void add_clipping(Ops& ops) {
  ops.add("clipbynorm", clip_by_norm<Norm::kWhole>);
  ops.add("clipbynorm_bp", clip_by_norm_bp<Norm::kWhole>);
  ops.add("clipbyavgnorm", clip_by_norm<Norm::kPerElement>);
  ops.add("clipbyavgnorm_bp", clip_by_norm_bp<Norm::kPerElement>);
  ops.add("clip_by_global_norm", clip_by_global_norm);
}

}  // namespace flatrun::ops::samediff
