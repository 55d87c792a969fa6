#include "ops/expr/rounding.h"

#include "ops/expr/arithmetic.h"
#include "ops/primitives/reduction.h"

namespace flatrun::ops {

Value explicit_cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const Value y = cast(x, dtype);
  // 16-bit models take attention's softmax in float32 for accuracy. Rounding it would only keep attention from fusing.
  const bool may_skip = x.dtype() == DType::kBool || x.made_by<Softmax>() != nullptr;
  return may_skip ? y : x.program().keep_rounded(y);
}

}  // namespace flatrun::ops
