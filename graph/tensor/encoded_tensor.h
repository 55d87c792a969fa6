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

// Elements that a file has in row-major order, as this machine keeps them. They may not be aligned.
struct FileElements {
  // Maps them if they are aligned, and else copies them.
  Tensor operator()() const;

  SharedFile file;
  Bytes bytes;
  TensorType type;
};

// Where a StoredTensor's `load` finds the elements, for those who can read them there. Null unless it is a file.
const FileElements* elements_in_file(const std::function<Tensor()>& load);

// Checks that `bytes` hold every element. Loading maps them if they are usable as they lie, and else copies them.
StoredTensor store_in_file(const SharedFile& file, Bytes bytes, const TensorType& type, Encoding encoding = {});

// The same check, and always a copy.
Tensor decode(Bytes bytes, const TensorType& type, Encoding encoding);

}  // namespace flatrun::graph
