#include "ops/primitives/packing.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType Unpack::infer(const Types& inputs) const {
  const TensorType& bytes = inputs.at(0);
  const TensorType& table = inputs.at(1);
  require(bits == 2 || bits == 4 || bits == 8, "codes must have 2, 4 or 8 bits, found {}", bits);
  require(bytes.dtype == DType::kUInt8 && bytes.shape.size() == 2, "packed numbers must be a matrix of uint8, found {}",
          bytes);
  require(count >= 0 && ceil_divide(count, 8 / bits) <= bytes.shape[1],
          "rows of {} bytes do not hold {} codes of {} bits", bytes.shape[1], count, bits);
  require_type(table, {table.dtype, {Int{1} << bits}}, "the table");
  return {table.dtype, {bytes.shape[0], count}};
}

}  // namespace flatrun::ops
