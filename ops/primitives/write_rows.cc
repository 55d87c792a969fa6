#include "ops/primitives/write_rows.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType WriteRows::infer(const Types& inputs) const {
  const TensorType& cache = inputs.at(0);
  const TensorType& rows = inputs.at(1);
  require_axis(axis, cache);
  require_same_dtype(cache, rows);
  const Ints others = other_axes({axis}, std::ssize(cache.shape));
  require(axis > 0 && extent >= cache.shape[axis] && rows.shape.size() == cache.shape.size() &&
              pick(rows.shape, others) == pick(cache.shape, others),
          "the rows {} do not fit into the cache {} along axis {}", rows.shape, cache.shape, axis);
  require_type(inputs.at(2), {DType::kInt64, pick(rows.shape, {0, axis})}, "the positions");
  TensorType result = cache;
  result.shape[axis] = extent;
  return result;
}

}  // namespace flatrun::ops
