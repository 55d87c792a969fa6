// Reductions of the rows of input 0 that have the same id in input 1.
#include <limits>

#include "ops/expr/selection.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

enum class Reduction : std::uint8_t { kSum, kMean, kSumOverRootOfSize, kProduct, kMax, kMin };
using enum Reduction;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Segments {
 public:
  Segments(Value x, Value ids, Int count) : x_(x), ids_(flatten(as_indices(ids))), count_(count) {
    require(x.rank() >= 1 && ids.size() == x.extent(0), "each row of {} needs an id, found {}", x.shape(), ids.shape());
    require(count >= 0, "the number of segments must not be negative, found {}", count);
  }

  Shape result_shape() const { return with_rows(x_); }

  // Shaped to broadcast against a result.
  Value sizes() const { return along_axis(combined(full_like(ids_, 1), BinaryOp::kAdd, 0), 0, x_.rank()); }

  Value reduce(Reduction reduction) const {
    if (reduction == kProduct) return combined(x_, BinaryOp::kMultiply, 1);
    if (reduction == kMax) return combined(x_, BinaryOp::kMaximum, -kInfinity);
    if (reduction == kMin) return combined(x_, BinaryOp::kMinimum, kInfinity);
    return averaged(reduction, combined(x_, BinaryOp::kAdd, 0));
  }

  // Divides sums as the reduction does, if it does.
  Value averaged(Reduction reduction, Value sums) const {
    if (reduction != kMean && reduction != kSumOverRootOfSize) return sums;
    require_float(sums.type());
    const Value size = cast(maximum(sizes(), 1), sums.dtype());
    return sums / (reduction == kMean ? size : sqrt(size));
  }

  // Gives each row of x that of its segment.
  Value spread(Value by_segment) const { return gather(by_segment, ids_, 0); }

  // For each element of x, the product of the others in its segment, which is 0 if there is a zero among them.
  Value products_of_others() const {
    const Value is_zero = cast(equal(x_, 0), DType::kInt64);
    const Value factors = where(is_zero, 1, cast(x_, DType::kFloat64));
    const Value products = spread(combined(factors, BinaryOp::kMultiply, 1)) / factors;
    return cast(where(spread(combined(is_zero, BinaryOp::kAdd, 0)) > is_zero, 0, products), x_.dtype());
  }

 private:
  Shape with_rows(Value like) const { return join({count_}, {like.shape().begin() + 1, like.shape().end()}); }

  Value combined(Value rows, BinaryOp op, double start) const {
    return emit(Scatter{.combines = true, .op = op},
                {full(rows.program(), {rows.dtype(), with_rows(rows)}, start), ids_, rows});
  }

  Value x_;
  Value ids_;
  Int count_;
};

// A sorted op has as many as its ids name. An unsorted one is told, by input 2 or integer argument 0.
Int segment_count(const Call& op, bool sorted) {
  if (!sorted) return op.has_input(2) ? op.input(2).read_int() : op.int_arg(0);
  return bins_for(as_indices(op.input(1)));
}

// What a maximum or minimum gives for a segment without rows.
Value empty_extreme(Value x, Reduction reduction, bool sorted) {
  const bool is_unsigned = !is_float(x.dtype()) && !is_signed_integer(x.dtype());
  if (sorted || (reduction == kMax && is_unsigned)) return scalar_like(x, 0);
  const Value limit = scalar_like(x, largest_finite(x.dtype()));
  return reduction == kMax ? -limit : limit;
}

Value forward(const Call& op, Reduction reduction, bool sorted) {
  const Value x = op.input(0);
  const Segments segments(widened(x), op.input(1), segment_count(op, sorted));
  const Value y = cast(segments.reduce(reduction), x.dtype());
  if (reduction != kMax && reduction != kMin) return y;
  return where(segments.sizes() > 0, y, empty_extreme(x, reduction, sorted));
}

// Input 2 is the gradient, which has a row for each segment.
Values backward(const Call& op, Reduction reduction, bool sorted) {
  const Value x = widened_float(op.input(0));
  const Segments segments(x, op.input(1), op.input(2).extent(0));
  const Value g = checked_gradient(op.input(2), {x.dtype(), segments.result_shape()});
  Value dx = segments.spread(segments.averaged(reduction, g));
  if (reduction == kProduct) dx = dx * segments.products_of_others();
  // In a tie, SameDiff gives each extreme the whole gradient.
  if (reduction == kMax || reduction == kMin) dx = where(equal(x, segments.spread(segments.reduce(reduction))), dx, 0);
  // The ids have no gradient. In its place, SameDiff gives a copy of them for some ops and zeros for the others.
  const Value ids = op.input(1);
  return {cast(dx, op.input(0).dtype()), sorted && reduction != kSum ? ids : full_like(ids, 0)};
}

template <Reduction kReduction, bool kSorted>
void add_with_gradient(Ops& ops, const std::string& name) {
  ops.add(name.c_str(), [](const Call& op) { return forward(op, kReduction, kSorted); });
  ops.add((name + "_bp").c_str(), [](const Call& op) { return backward(op, kReduction, kSorted); });
}

template <Reduction kReduction>
void add_sorted_and_unsorted(Ops& ops, const std::string& name) {
  add_with_gradient<kReduction, true>(ops, name);
  add_with_gradient<kReduction, false>(ops, "unsorted_" + name);
}

}  // namespace

void add_segments(Ops& ops) {
  add_sorted_and_unsorted<kSum>(ops, "segment_sum");
  add_sorted_and_unsorted<kMean>(ops, "segment_mean");
  add_sorted_and_unsorted<kProduct>(ops, "segment_prod");
  add_sorted_and_unsorted<kMax>(ops, "segment_max");
  add_sorted_and_unsorted<kMin>(ops, "segment_min");
  add_with_gradient<kSumOverRootOfSize, false>(ops, "unsorted_segment_sqrt_n");
}

}  // namespace flatrun::ops::samediff
