#include "kernels/stored_bytes.h"

#include <algorithm>
#include <iterator>

#include "graph/tensor/encoded_tensor.h"
#include "ops/primitives/movement.h"

namespace flatrun::kernels {

std::vector<ops::ConstantPtr> joined_parts(const ops::ConstantPtr& constant, Int axis) {
  const auto* concat = folded_by<ops::Concat>(*constant);
  if (concat == nullptr || concat->axis != axis) return {constant};
  std::vector<ops::ConstantPtr> parts;
  for (const ops::ConstantPtr& source : constant->sources) {
    if (source->type.shape[axis] > 0) std::ranges::copy(joined_parts(source, axis), std::back_inserter(parts));
  }
  return parts;
}

const graph::FileElements* file_elements(const ops::Constant& constant) {
  if (folded_by<ops::Reshape>(constant) != nullptr) return file_elements(*constant.sources[0]);
  return graph::elements_in_file(constant.load);
}

StoredBytes::StoredBytes(ops::ConstantPtr constant)
    : constant_(std::move(constant)),
      in_file_(file_elements(*constant_)),
      loaded_(in_file_ == nullptr ? constant_->load() : Tensor()) {}

const std::byte* StoredBytes::data() const {
  return in_file_ == nullptr ? static_cast<const std::byte*>(loaded_.data()) : in_file_->bytes.data();
}

void StoredBytes::release(Int offset, Int size) const {
  if (in_file_ != nullptr) in_file_->file->release(in_file_->bytes.subspan(offset, size));
}

}  // namespace flatrun::kernels
