#include "graph/tensor/stored_tensor.h"

namespace flatrun::graph {

StoredTensor store(const Tensor& tensor) {
  return {tensor.type(), [tensor] { return tensor; }};
}

}  // namespace flatrun::graph
