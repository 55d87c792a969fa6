// Tensors as they lie in a file.
#pragma once

#include <bit>

#include "graph/base/file.h"
#include "graph/tensor/shape.h"
#include "graph/tensor/stored_tensor.h"

namespace flatrun::graph {

// How numbers lie in a file.
struct Encoding {
  std::endian byte_order = std::endian::little;
  Ints strides;  // in elements; empty for row-major
};

// Checks that `bytes` hold every element. Loading maps them if they are usable as they lie, and else copies them.
StoredTensor store_in_file(const SharedFile& file, Bytes bytes, const TensorType& type, Encoding encoding = {});

// The same check, and always a copy.
Tensor decode(Bytes bytes, const TensorType& type, Encoding encoding);

}  // namespace flatrun::graph
