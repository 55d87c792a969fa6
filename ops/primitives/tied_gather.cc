#include "ops/primitives/tied_gather.h"

#include "graph/base/check.h"

namespace flatrun::ops {

TensorType TiedGather::infer(const Types& inputs) const {
  const TensorType& table = inputs.at(1);
  require(table.dtype == DType::kFloat32 && table.shape.size() == 2, "the table must be a float32 matrix, found {}",
          table);
  return Gather{0, negatives}.infer({table, inputs[0]});
}

}  // namespace flatrun::ops
