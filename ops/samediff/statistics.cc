#include <algorithm>
#include <cmath>

#include "ops/primitives/searching.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/groups.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// No axes mean all of them.
Ints reduced_axes(Value x, const Ints& axes) { return axes.empty() ? all_axes(x) : normalize_axes(axes, x.rank()); }

// The integer arguments win over an input of axes, and it is a float argument that keeps the reduced axes.
Values moments(const Call& op) {
  const Value input = to_float(op.input(0));
  const Value x = widened(input);
  const Ints axes = reduced_axes(x, op.int_args().empty() ? op.ints_input_or_args(1) : op.int_args());
  const auto finish = [&](Value moment) {
    return cast(op.float_arg(0, 0) != 0 ? moment : squeeze(moment, axes), input.dtype());
  };
  const Value center = mean(x, axes);
  return {finish(center), finish(mean(square(x - center), axes))};
}

// Results: the count, the sum, the sum of squares, and float argument 0 if there is one. That is not subtracted from x.
Values sufficient_statistics(const Call& op) {
  const Value x = op.input(0);
  const Ints axes = reduced_axes(x, op.input(1).read_ints());
  Values results{scalar_like(x, static_cast<double>(reduced_count(x, axes))), squeeze(sum(x, axes), axes),
                 squeeze(sum_of_squares(x, axes), axes)};
  if (!op.node().floats.empty()) results.push_back(scalar_like(x, op.float_arg(0)));
  return results;
}

// Inputs: the count, the sum and the sum of squares of values from which float argument 0 was subtracted.
Values normalize_moments(const Call& op) {
  const Value sums = op.input(1);
  const Value squares = op.input(2);
  require(squares.shape() == sums.shape(), "the sums of squares {} must have the shape of the sums {}", squares.shape(),
          sums.shape());
  // The variance is a difference of two numbers that may be close.
  const auto wide = [](Value x) { return cast(x, DType::kFloat64); };
  const Value count = wide(one_number(op.input(0), "the count"));
  const Value center = wide(sums) / count;
  return {cast(center + op.float_arg(0), sums.dtype()), cast(wide(squares) / count - square(center), sums.dtype())};
}

Value zero_fraction(const Call& op) {
  const Value x = op.input(0);
  return total(cast(equal(x, 0), DType::kFloat64)) / x.size();
}

// How many of `count` elements rank above the percentile in float argument 0. Float argument 1 says which element
// stands for one that falls between two.
Int rank_from_top(const Call& op, Int count) {
  constexpr double kLower = 0;
  constexpr double kHigher = 1;
  constexpr double kNearest = 2;
  const double percent = op.float_arg(0);
  const double method = op.float_arg(1, kNearest);
  require(percent >= 0 && percent <= 100, "the percentile must be 0 to 100, found {}", percent);
  require(method == kLower || method == kHigher || method == kNearest, "the method must be 0, 1 or 2, found {}",
          method);
  // In float32, as SameDiff does it: the rounding decides between neighbours.
  const float rank = static_cast<float>(count - 1) * (1 - static_cast<float>(percent) / 100);
  const float whole = method == kLower ? std::ceil(rank) : method == kHigher ? std::floor(rank) : std::round(rank);
  return std::min(static_cast<Int>(whole), count - 1);
}

// Always an element of x. Float argument 2 keeps the reduced axes.
Value percentile(const Call& op) {
  const Value x = op.input(0);
  const Ints axes = reduced_axes(x, op.int_args());
  const Ints kept = other_axes(axes, x.rank());
  const Value groups = Groups(x, axes).rows_of(x);
  require(groups.extent(1) > 0, "cannot take a percentile along an empty axis");
  const Int rank = rank_from_top(op, groups.extent(1));
  const Value result = reshape(take(emit(TopK{rank + 1}, {groups}), 1, rank), pick(x.shape(), kept));
  return op.float_arg(2, 0) != 0 ? unsqueeze(result, axes) : result;
}

}  // namespace

void add_statistics(Ops& ops) {
  ops.add("moments", moments);
  ops.add("sufficient_statistics", sufficient_statistics);
  ops.add("normalize_moments", normalize_moments);
  ops.add("zero_fraction", zero_fraction);
  ops.add("percentile", percentile);
}

}  // namespace flatrun::ops::samediff
