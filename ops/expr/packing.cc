#include "ops/expr/packing.h"

#include "ops/expr/expr.h"
#include "ops/primitives/packing.h"

namespace flatrun::ops {

Value unpack_bits(Value bytes, int bits, Int count) {
  if (bits == 8 && bytes.dtype() == DType::kUInt8) return slice(bytes, 1, 0, count);
  return emit(Unpack{bits, count}, {bytes, cast(iota(bytes.program(), Int{1} << bits), DType::kUInt8)});
}

}  // namespace flatrun::ops
