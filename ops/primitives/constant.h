#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"
#include "graph/tensor/stored_tensor.h"
#include "ops/primitives/primitive.h"

namespace flatrun::ops {

struct Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

// A tensor that is known while planning, such as a weight. A large one is lazy: it holds a function that computes it,
// and a hash that identifies it. Packed weights are cached by that hash, so a second plan neither folds nor packs them
// again, and the intermediate tensors of constant folding are never kept.
struct Constant {
  TensorType type;
  Digest digest{};
  std::function<Tensor()> load;  // the result must not be written
  int deferred_steps = 0;        // how many primitives `load` evaluates
  // The last of those, and its inputs. They show that two constants are forms of one stored tensor. A number
  // that was widened from 16 bits has them too.
  std::optional<Primitive> folded;
  std::vector<ConstantPtr> sources;
};

// A constant of up to this many elements is computed at once and hashed by content. That covers all shape arithmetic.
inline constexpr Int kSmallConstant = 64;

ConstantPtr make_constant(const Tensor& tensor);

// `identity` must tell the value from all others of its model.
ConstantPtr make_constant(const graph::StoredTensor& stored, const Digest& identity);

}  // namespace flatrun::ops
