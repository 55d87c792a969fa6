#include "ops/samediff/legacy/operands.h"

namespace flatrun::ops::samediff {

Value laid_along(Value y, Value x, const Ints& axes) {
  if (y.rank() == x.rank() && broadcasts_to(y.shape(), x.shape()) && y.size() != reduced_count(x, axes)) return y;
  Shape shape(x.rank(), 1);
  for (const Int axis : axes) shape[x.axis(axis)] = x.extent(axis);
  require(y.size() == element_count(shape), "the second input {} does not match axes {} of the first, {}", y.shape(),
          axes, x.shape());
  return reshape(y, shape);
}

}  // namespace flatrun::ops::samediff
