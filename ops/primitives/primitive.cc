#include "ops/primitives/primitive.h"

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun::ops {

void require_float(const TensorType& type, std::string_view what) {
  require(is_float(type.dtype), "{} must be floating-point, found {}", what, type);
}

void require_type(const TensorType& found, const TensorType& expected, std::string_view what) {
  require(found == expected, "{} must be {}, found {}", what, expected, found);
}

void require_same_dtype(const TensorType& a, const TensorType& b) {
  require(a.dtype == b.dtype, "the dtypes of {} and {} must be equal", a, b);
}

void require_axis(Int axis, const TensorType& type) {
  require(axis >= 0 && axis < std::ssize(type.shape), "{} has no axis {}", type, axis);
}

}  // namespace flatrun::ops
