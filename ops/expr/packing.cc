#include "ops/expr/packing.h"

#include "ops/expr/expr.h"

namespace flatrun::ops {

Value unpack_bits(Value bytes, int bits, Int count) {
  require(bytes.dtype() == DType::kUInt8, "packed numbers must be uint8, found {}", bytes.type());
  Values fields;
  for (Int shift = 0; shift < 8; shift += bits) {
    fields.push_back(binary(BinaryOp::kShiftRight, bytes, shift) & ((1 << bits) - 1));
  }
  return slice(reshape(stack(fields, -1), {bytes.extent(0), bytes.extent(1) * (8 / bits)}), 1, 0, count);
}

}  // namespace flatrun::ops
