#pragma once

#include <functional>
#include <memory>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"
#include "graph/tensor/stored_tensor.h"
#include "ops/primitives/digest.h"

namespace flatrun::ops {

// A value that is known while planning. A large one is only a recipe: a second plan then finds the packed form of a
// folded weight by its digest, without folding it again, and the steps in between are never kept.
struct Constant {
  TensorType type;
  Digest digest{};
  std::function<Tensor()> load;  // the result must not be written
  int deferred_steps = 0;        // how many primitives `load` evaluates
};

using ConstantPtr = std::shared_ptr<const Constant>;

// Up to this many elements, a constant is held and known by its content. That covers all shape arithmetic.
inline constexpr Int kSmallConstant = 64;

ConstantPtr make_constant(const Tensor& tensor);

// `identity` must tell the value from all others of its model.
ConstantPtr make_constant(const graph::StoredTensor& stored, const Digest& identity);

}  // namespace flatrun::ops
