#pragma once

#include <memory>
#include <optional>

#include "graph/tensor/shape.h"
#include "runtime/session/sparse_block.h"

namespace flatrun::runtime {

// The value of one state. If it has a growing axis, its strides may be those of a longer tensor, so that positions can
// be added without moving any. A call that throws leaves the elements as they were.
class StateTensor {
 public:
  StateTensor() = default;
  // Nobody else may hold `dense`.
  StateTensor(Tensor dense, std::optional<Int> growing_axis);
  StateTensor(StateTensor&&) noexcept = default;
  StateTensor& operator=(StateTensor&&) noexcept = default;
  ~StateTensor() = default;

  // It has the shape of the state, and is row-major only if is_dense().
  const Tensor& tensor() const { return tensor_; }
  bool is_dense() const { return capacity_ == length(); }

  std::optional<Int> growing_axis() const { return axis_; }
  // The extent along that axis, and the one that the strides are for. 0 without one.
  Int length() const { return axis_ ? tensor_.shape()[*axis_] : 0; }
  Int capacity() const { return capacity_; }

  Tensor dense_copy(const MemoryBudget& memory) const;
  void make_dense(const MemoryBudget& memory);

  // Gives it this capacity, and counts the memory for `planned_length` positions, which must fit in it.
  void reserve(Int capacity, Int planned_length, const MemoryBudget& memory);

  // Up to the length that was reserved. Allocates nothing.
  void set_length(Int length);

 private:
  // A row is all the positions for one index of the axes before the growing one.
  struct Rows {
    std::size_t count;
    std::size_t position_bytes;
  };

  Rows rows() const;
  void move_to_block(Int capacity, const MemoryBudget& memory);

  Tensor tensor_;
  std::optional<Int> axis_;
  Int capacity_ = 0;
  std::shared_ptr<SparseBlock> block_;  // the tensor's memory, if it was made with spare room
};

}  // namespace flatrun::runtime
