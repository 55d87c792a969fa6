#include "ops/primitives/reinterpret.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType Reinterpret::infer(const Types& inputs) const {
  const TensorType& x = inputs.at(0);
  require(x.dtype != DType::kString && type.dtype != DType::kString && type.dtype != DType::kBool &&
              byte_size(x) == byte_size(type),
          "cannot read the bits of {} as {}", x, type);
  return type;
}

}  // namespace flatrun::ops
