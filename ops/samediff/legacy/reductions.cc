// The numbered ops that reduce axes.
#include <numbers>
#include <string_view>
#include <type_traits>

#include "ops/samediff/call.h"
#include "ops/samediff/conditions.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/legacy/families.h"
#include "ops/samediff/legacy/operands.h"

namespace flatrun::ops::samediff {
namespace {

bool property(const Call& op, std::string_view name, bool fallback) {
  const graph::Attribute* found = op.node().attribute(name);
  if (found == nullptr) return fallback;
  if (!found->bools.empty()) return found->bools[0];
  return found->ints.empty() ? fallback : found->ints[0] != 0;
}

// An axes input wins over the node's own list. An empty input reduces nothing, but an empty list everything.
Ints reduced_axes(const Call& op, std::size_t input) {
  const Ints axes = op.has_input(input) ? op.input(input).read_ints() : op.node().axes;
  return means_all_axes(axes) || (axes.empty() && !op.has_input(input)) ? all_axes(op.input(0)) : axes;
}

// Some families have the flag only as a property.
Value drop_unless_kept(const Call& op, Value reduced, const Ints& axes) {
  return op.bool_arg(0, property(op, "keepDims", false)) ? reduced : squeeze(reduced, axes);
}

// A formula takes x and the axes, or the call, x and the axes.
template <auto kFormula>
Value reduce_by(const Call& op, Value x) {
  const Ints axes = reduced_axes(op, 1);
  if constexpr (std::is_invocable_v<decltype(kFormula), Value, Ints>) {
    return drop_unless_kept(op, kFormula(x, axes), axes);
  } else {
    return drop_unless_kept(op, kFormula(op, x, axes), axes);
  }
}

template <auto kFormula>
Value reduction(const Call& op) {
  return reduce_by<kFormula>(op, op.input(0));
}

template <auto kFormula>
Value floating(const Call& op) {
  const Value x = to_float(op.input(0));
  return cast(reduce_by<kFormula>(op, widened(x)), x.dtype());
}

// Input 1 has the shape of input 0, or stands for each of its reduced groups.
template <Value (*kFormula)(const Call&, Value x, Value y, const Ints&)>
Value of_pair(const Call& op) {
  const Value first = to_float(op.input(0));
  const Value x = widened(first);
  const Ints axes = reduced_axes(op, 2);
  Value y = cast(op.input(1), x.dtype());
  if (y.shape() != x.shape()) y = broadcast_to(laid_along(y, x, axes), x.shape());
  return cast(drop_unless_kept(op, kFormula(op, x, y, axes), axes), first.dtype());
}

template <Value (*kReduce)(Value, const Ints&)>
Value of_magnitudes(Value x, const Ints& axes) {
  return kReduce(abs(x), axes);
}

Value norm_with_exponent(const Call& op, Value x, const Ints& axes) { return norm_p(x, axes, op.float_arg(0)); }

Value entropy(Value x, const Ints& axes) { return -sum(where(equal(x, 0), 0, x * log(x)), axes); }

Value log_entropy(Value x, const Ints& axes) { return log(entropy(x, axes)); }

Value entropy_in_bits(Value x, const Ints& axes) { return entropy(x, axes) / std::numbers::ln2; }

Value count(Value conditions, const Ints& axes) { return sum(cast(conditions, DType::kInt64), axes); }

Value count_non_zero(Value x, const Ints& axes) { return count(not_equal(x, 0), axes); }

Value count_zero(Value x, const Ints& axes) { return count(equal(x, 0), axes); }

Value count_matches(const Call& op, Value x, const Ints& axes) { return count(meets_condition(op, x), axes); }

Value any(Value x, const Ints& axes) { return largest(cast(x, DType::kBool), axes); }

Value all(Value x, const Ints& axes) { return smallest(cast(x, DType::kBool), axes); }

template <Value (*kTest)(Value)>
Value any_that(Value x, const Ints& axes) {
  return any(kTest(x), axes);
}

// Each element's row-major position within the axes.
Value positions(Value x, const Ints& axes) { return laid_along(iota(x.program(), reduced_count(x, axes)), x, axes); }

Value first_match(const Call& op, Value x, const Ints& axes) {
  const Int end = reduced_count(x, axes);
  const Value first = smallest(where(meets_condition(op, x), positions(x, axes), end), axes);
  return where(first < end, first, -1);
}

// The outer maximum is for a group with no elements.
Value last_match(const Call& op, Value x, const Ints& axes) {
  return maximum(largest(where(meets_condition(op, x), positions(x, axes), -1), axes), -1);
}

Value manhattan(const Call& /*op*/, Value x, Value y, const Ints& axes) { return norm1(x - y, axes); }

Value euclidean(const Call& /*op*/, Value x, Value y, const Ints& axes) { return norm2(x - y, axes); }

Value dot(const Call& /*op*/, Value x, Value y, const Ints& axes) { return sum(x * y, axes); }

Value cosine_similarity(const Call& op, Value x, Value y, const Ints& axes) {
  return dot(op, x, y, axes) / (norm2(x, axes) * norm2(y, axes));
}

Value cosine_distance(const Call& op, Value x, Value y, const Ints& axes) {
  return 1 - cosine_similarity(op, x, y, axes);
}

// Equal infinities are alike, and NaN is like nothing.
Value count_differences(const Call& op, Value x, Value y, const Ints& axes) {
  return sum(indicator(~(equal(x, y) | (abs(x - y) <= op.float_arg(2))), x), axes);
}

Value jaccard(const Call& /*op*/, Value x, Value y, const Ints& axes) {
  return 1 - sum(minimum(x, y), axes) / sum(maximum(x, y), axes);
}

Value hamming(const Call& /*op*/, Value x, Value y, const Ints& axes) {
  return mean(indicator(not_equal(x, y), x), axes);
}

Value summary_variance(const Call& op, Value x, const Ints& axes) {
  return variance(x, axes, property(op, "biasCorrected", true));
}

Value summary_stdev(const Call& op, Value x, const Ints& axes) { return sqrt(summary_variance(op, x, axes)); }

}  // namespace

void add_legacy_reductions(LegacyOps& ops) {
  using enum graph::OpFamily;
  ops.add(kReduceFloat, 0, "reduce_mean", floating<mean>);
  ops.add(kReduceFloat, 1, "amean", floating<of_magnitudes<mean>>);
  ops.add(kReduceFloat, 2, "reduce_norm1", floating<norm1>);
  ops.add(kReduceFloat, 3, "reduce_norm2", floating<norm2>);
  ops.add(kReduceFloat, 4, "reduce_normmax", floating<norm_max>);
  ops.add(kReduceFloat, 5, "", floating<norm2>);
  ops.add(kReduceFloat, 6, "", floating<norm_with_exponent>);
  ops.add(kReduceFloat, 7, "reduce_sqnorm", floating<sum_of_squares>);
  ops.add(kReduceFloat, 8, "entropy", floating<entropy>);
  ops.add(kReduceFloat, 9, "logentropy", floating<log_entropy>);
  ops.add(kReduceFloat, 10, "shannonentropy", floating<entropy_in_bits>);

  ops.add(kReduceSame, 0, "reduce_sum", reduction<sum>);
  ops.add(kReduceSame, 1, "reduce_max", reduction<largest>);
  ops.add(kReduceSame, 2, "reduce_min", reduction<smallest>);
  ops.add(kReduceSame, 3, "reduce_prod", reduction<product>);
  ops.add(kReduceSame, 4, "asum", reduction<norm1>);
  ops.add(kReduceSame, 5, "amax", reduction<norm_max>);
  ops.add(kReduceSame, 6, "amin", reduction<of_magnitudes<smallest>>);

  ops.add(kReduceLong, 0, "countNonZero", reduction<count_non_zero>);
  ops.add(kReduceLong, 1, "countZero", reduction<count_zero>);
  ops.add(kReduceLong, 2, "match_condition", reduction<count_matches>);

  ops.add(kReduceBool, 0, "any", reduction<any>);
  ops.add(kReduceBool, 1, "all", reduction<all>);
  ops.add(kReduceBool, 4, "hasnan", reduction<any_that<is_nan>>);
  ops.add(kReduceBool, 5, "hasinf", reduction<any_that<is_inf>>);

  ops.add(kIndexReduce, 0, "imax", reduction<position_of_largest>);
  ops.add(kIndexReduce, 1, "imin", reduction<position_of_smallest>);
  ops.add(kIndexReduce, 2, "iamax", reduction<of_magnitudes<position_of_largest>>);
  ops.add(kIndexReduce, 3, "iamin", reduction<of_magnitudes<position_of_smallest>>);
  ops.add(kIndexReduce, 4, "first_index", reduction<first_match>);
  ops.add(kIndexReduce, 5, "last_index", reduction<last_match>);

  ops.add(kReducePair, 0, "manhattan", of_pair<manhattan>);
  ops.add(kReducePair, 1, "euclidean", of_pair<euclidean>);
  ops.add(kReducePair, 2, "cosinesimilarity", of_pair<cosine_similarity>);
  ops.add(kReducePair, 3, "dot", of_pair<dot>);
  ops.add(kReducePair, 4, "equals_with_eps", of_pair<count_differences>);
  ops.add(kReducePair, 5, "cosinedistance", of_pair<cosine_distance>);
  ops.add(kReducePair, 6, "jaccarddistance", of_pair<jaccard>);
  ops.add(kReducePair, 7, "hammingdistance", of_pair<hamming>);

  ops.add(kSummaryStatistics, 0, "var", floating<summary_variance>);
  ops.add(kSummaryStatistics, 1, "std", floating<summary_stdev>);
}

}  // namespace flatrun::ops::samediff
