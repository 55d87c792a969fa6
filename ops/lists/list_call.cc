#include "ops/lists/list_call.h"

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun::ops {

Ints ListCall::integers(std::size_t input) const {
  const Tensor given = tensor(input);
  require(is_integer(given.dtype()), "input {} must be integers, found {}", input, given.type());
  const Tensor wide = given.to(DType::kInt64);
  return {wide.values<Int>().begin(), wide.values<Int>().end()};
}

Int ListCall::integer(std::size_t input) const {
  const Ints given = integers(input);
  require(given.size() == 1, "input {} must be one integer, found {}", input, given.size());
  return given[0];
}

}  // namespace flatrun::ops
