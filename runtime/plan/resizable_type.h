#pragma once

#include <optional>
#include <vector>

#include "flatrun/tensor.h"
#include "graph/base/polynomial.h"

namespace flatrun::runtime {

// A tensor's type as a function of a length.
struct ResizableType {
  // Nothing unless each extent, and the number of elements, is a Polynomial.
  static std::optional<ResizableType> fit(const Samples<Int>& lengths, const Samples<const TensorType*>& types);

  TensorType at(Int length) const;
  // Whether at(length) == type. Allocates nothing.
  bool matches(Int length, const TensorType& type) const;

  DType dtype = DType::kFloat32;
  std::vector<Polynomial> shape;
};

}  // namespace flatrun::runtime
