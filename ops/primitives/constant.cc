#include "ops/primitives/constant.h"

namespace flatrun::ops {

ConstantPtr make_constant(const Tensor& tensor) {
  const Digest content = tensor.dtype() == DType::kString ? digest_of(tensor.values<std::string>())
                                                          : digest_bytes(tensor.data(), tensor.byte_size());
  return std::make_shared<Constant>(tensor.type(), digest_of(tensor.type(), content), [tensor] { return tensor; });
}

ConstantPtr make_constant(const graph::StoredTensor& stored, const Digest& identity) {
  if (element_count(stored.type.shape) <= kSmallConstant) return make_constant(stored.load());
  return std::make_shared<Constant>(stored.type, identity, stored.load);
}

}  // namespace flatrun::ops
