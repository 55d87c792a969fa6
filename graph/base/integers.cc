#include "graph/base/integers.h"

#include "graph/base/check.h"

namespace flatrun {

Int checked_add(Int a, Int b) {
  Int sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} is too large", a, b);
  return sum;
}

Int checked_multiply(Int a, Int b) {
  Int product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} * {} is too large", a, b);
  return product;
}

}  // namespace flatrun
