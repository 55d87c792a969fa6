#pragma once

#include <algorithm>

#include "graph/base/check.h"
#include "graph/graph.h"

namespace flatrun::graph {

inline bool is_declared_shape(const Variable& variable, const Shape& shape) {
  const auto allows = [](Int declared, Int found) { return declared < 0 || declared == found; };
  return !variable.shape || std::ranges::equal(*variable.shape, shape, allows);
}

inline void require_allowed_shape(const Variable& variable, const Shape& shape) {
  if (!variable.shape || !variable.shape_is_binding) return;
  require(is_declared_shape(variable, shape), "expected the shape {} (-1 is any size), found {}", *variable.shape,
          shape);
}

}  // namespace flatrun::graph
