#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "flatrun/tensor.h"
#include "graph/tensor/shape.h"

namespace flatrun::ops {

// Tensors of one dtype, by index. They may be written in any order, and leave gaps.
//
// A list is a value, but its copies share storage, of which each sees only its own length. So copying a list without
// gaps and appending to the copy takes constant time. The copies of a list belong to one thread.
class TensorList {
 public:
  explicit TensorList(std::vector<Tensor> elements = {});

  // How many elements have been written.
  Int size() const { return length_ + std::ssize(after_gap_); }

  // Throws if the element has not been written.
  const Tensor& at(Int index) const;

  // The element with the lowest index. The list must not be empty.
  const Tensor& front() const { return length_ > 0 ? storage_->front() : after_gap_.begin()->second; }

  // Throws if there is a gap. Valid until this list or a copy of it is written.
  std::span<const Tensor> elements() const;

  void set(Int index, Tensor element);

  // These move the later elements, so they throw if there is a gap. The caller checks the index.
  void insert(Int index, Tensor element);
  void erase(Int index);

 private:
  std::shared_ptr<std::vector<Tensor>> storage_;
  Int length_ = 0;  // up to the first gap
  std::map<Int, Tensor> after_gap_;
};

}  // namespace flatrun::ops
