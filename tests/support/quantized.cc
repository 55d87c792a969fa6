#include "tests/support/quantized.h"

namespace flatrun::test {

Tensor random_bytes(Random& random, DType dtype, const Shape& shape) {
  const int lowest = dtype == DType::kInt8 ? -128 : 0;
  Tensor values(DType::kInt64, shape);
  for (std::int64_t& value : values.values<std::int64_t>()) value = random.integer(lowest, lowest + 255);
  return values.to(dtype);
}

}  // namespace flatrun::test
