#include "ops/primitives/random.h"

namespace flatrun::ops {

TensorType NewKey::infer(const Types& /*inputs*/) { return {DType::kInt64, {}}; }

TensorType RepeatedKey::infer(const Types& /*inputs*/) { return {DType::kInt64, {}}; }

TensorType Seed::infer(const Types& inputs) {
  if (!inputs.empty()) require_type(inputs[0], {DType::kInt64, {}}, "the seed");
  return {DType::kInt64, {}};
}

}  // namespace flatrun::ops
