#include "ops/expr/sampling.h"

#include <numbers>

#include "ops/expr/expr.h"
#include "ops/primitives/distributions.h"
#include "ops/primitives/random.h"
#include "ops/primitives/searching.h"

namespace flatrun::ops {

Value Sampler::key(Int label) const {
  return program_.emit(NewKey{seed_.has_value(), seed_.value_or(0), label}, {})[0];
}

Value Sampler::uniform(const TensorType& type) const {
  return emit(Uniform{{type.dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32, type.shape}}, {key()});
}

// By the Box-Muller transform.
Value Sampler::normal(const TensorType& type) const {
  const Value radius = sqrt(-2 * log(1 - uniform(type)));
  return radius * unary(UnaryOp::kCos, 2 * std::numbers::pi * uniform(type));
}

// Row r shares out the interval [r, r + 1) among its classes, so that one search serves all rows.
Value Sampler::categorical(Value logits, Int count) const {
  require_float(logits.type(), "the logits");
  require(logits.rank() == 2 && logits.extent(1) > 0,
          "the logits must be [batch, classes] with at least one class, found {}", logits.shape());
  require(count >= 0, "the number of samples must not be negative, found {}", count);
  const Int classes = logits.extent(1);
  const Value sums = emit(Scan{ReduceOp::kSum, 1}, {softmax(cast(logits, DType::kFloat64), 1)});
  const Value bounds = sums / slice(sums, 1, classes - 1, 1);
  const Value rows = unsqueeze(iota(program_, logits.extent(0)), {1});
  const Value starts = cast(rows, DType::kFloat64);
  const Value points = starts + uniform({DType::kFloat64, {logits.extent(0), count}});
  // A row of NaN must not upset the order of the others.
  const Value buckets = emit(Bucketize{}, {flatten(starts + where(is_nan(bounds), 1, bounds)), points});
  return minimum(buckets - rows * classes, classes - 1);
}

}  // namespace flatrun::ops
