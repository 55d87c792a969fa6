#pragma once

#include <functional>

#include "flatrun/tensor.h"

namespace flatrun::graph {

// A value of the graph that is read only when it is needed. A weight that gets packed is then resident just once.
struct StoredTensor {
  TensorType type;
  // The result may be a view of a read-only mapping, so it must not be written or handed to a caller.
  std::function<Tensor()> load;
};

StoredTensor store(const Tensor& tensor);

}  // namespace flatrun::graph
