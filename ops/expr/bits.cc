#include "ops/expr/bits.h"

#include "ops/expr/expr.h"
#include "ops/primitives/reinterpret.h"

namespace flatrun::ops {

Value reinterpret(Value x, const TensorType& type) {
  if (x.type() == type) return x;
  return cast(emit(Reinterpret{{as_number(type.dtype), type.shape}}, {x}), type.dtype);
}

}  // namespace flatrun::ops
