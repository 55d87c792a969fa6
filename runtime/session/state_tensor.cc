#include "runtime/session/state_tensor.h"

#include <cstring>

#include "graph/tensor/dtype.h"
#include "graph/tensor/resizer.h"
#include "runtime/execute/aliasing.h"

namespace flatrun::runtime {

// Strings cannot be moved as bytes, so they get no spare room.
StateTensor::StateTensor(Tensor dense, std::optional<Int> growing_axis)
    : tensor_(std::move(dense)),
      axis_(tensor_.dtype() != DType::kString && growing_axis < std::ssize(tensor_.shape()) ? growing_axis
                                                                                            : std::nullopt),
      capacity_(length()) {}

StateTensor::Rows StateTensor::rows() const {
  const std::span shape(tensor_.shape());
  const Int axis = axis_.value_or(0);
  return {static_cast<std::size_t>(element_count(shape.first(axis))),
          element_count(shape.subspan(axis + 1)) * size_of(tensor_.dtype())};
}

Tensor StateTensor::dense_copy(const MemoryBudget& memory) const {
  Tensor copy = memory.tensor(tensor_.type());
  if (is_dense() || copy.size() == 0) {
    copy_elements(tensor_, copy);
    return copy;
  }
  const auto [count, position_bytes] = rows();
  const std::size_t used = length() * position_bytes;
  for (std::size_t row = 0; row < count; ++row) {
    std::memcpy(static_cast<std::byte*>(copy.data()) + row * used,
                static_cast<const std::byte*>(tensor_.data()) + row * capacity_ * position_bytes, used);
  }
  return copy;
}

void StateTensor::make_dense(const MemoryBudget& memory) {
  if (!is_dense()) *this = StateTensor(dense_copy(memory), axis_);
}

void StateTensor::reserve(Int capacity, Int planned_length, const MemoryBudget& memory) {
  if (!block_ || capacity != capacity_) move_to_block(capacity, memory);
  const auto [count, position_bytes] = rows();
  block_->count_use(count, planned_length * position_bytes, memory);
}

// Each row's old pages go as soon as it has moved, so the tensor is never resident twice.
void StateTensor::move_to_block(Int capacity, const MemoryBudget& memory) {
  const auto [count, position_bytes] = rows();
  const std::size_t used = length() * position_bytes;
  TensorType roomy = tensor_.type();
  roomy.shape[axis_.value_or(0)] = capacity;
  const auto block = std::make_shared<SparseBlock>(byte_size(roomy), block_.get());
  if (!block_) block->count_use(count, used, memory);
  Tensor moved = Tensor::borrow(tensor_.dtype(), tensor_.shape(), block->data(), block);
  for (std::size_t row = 0; row < count; ++row) {
    std::byte* from = static_cast<std::byte*>(tensor_.data()) + row * capacity_ * position_bytes;
    std::memcpy(block->data() + row * capacity * position_bytes, from, used);
    discard_pages(from, used);
  }
  tensor_ = std::move(moved);
  capacity_ = capacity;
  block_ = block;
}

void StateTensor::set_length(Int length) {
  if (axis_) TensorResizer::set_extent(tensor_, *axis_, length);
}

}  // namespace flatrun::runtime
