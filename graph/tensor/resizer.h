#pragma once

#include "flatrun/tensor.h"
#include "graph/base/integers.h"

namespace flatrun {

class TensorResizer {
 public:
  // Changes the shape that the tensor and all its copies report, and allocates nothing. So it is only for a tensor
  // that no user holds, over memory that has room for the new shape.
  static void set_extent(Tensor& tensor, Int axis, Int extent);
};

}  // namespace flatrun
