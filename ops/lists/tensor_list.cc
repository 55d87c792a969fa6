#include "ops/lists/tensor_list.h"

#include <utility>

#include "graph/base/check.h"

namespace flatrun::ops {
namespace {

void require_same_dtype(const Tensor& first, const Tensor& element) {
  require(first.dtype() == element.dtype(), "the list holds {}, found {}", first.dtype(), element.dtype());
}

void require_written(bool is_written, Int index) {
  require(is_written, "element {} of the list has not been written", index);
}

}  // namespace

TensorList::TensorList(std::vector<Tensor> elements)
    : storage_(std::make_shared<std::vector<Tensor>>(std::move(elements))), length_(std::ssize(*storage_)) {
  for (const Tensor& element : *storage_) require_same_dtype(front(), element);
}

const Tensor& TensorList::at(Int index) const {
  if (index >= 0 && index < length_) return (*storage_)[index];
  require_written(after_gap_.contains(index), index);
  return after_gap_.at(index);
}

std::span<const Tensor> TensorList::elements() const {
  require_written(after_gap_.empty(), length_);
  return std::span(*storage_).first(length_);
}

void TensorList::set(Int index, Tensor element) {
  require(index >= 0, "index {} is negative", index);
  if (size() > 0) require_same_dtype(front(), element);
  if (index > length_) {
    after_gap_[index] = std::move(element);
    return;
  }
  const bool would_change_a_copy = index < length_ ? storage_.use_count() > 1 : std::ssize(*storage_) > length_;
  if (would_change_a_copy) {
    storage_ = std::make_shared<std::vector<Tensor>>(storage_->begin(), storage_->begin() + length_);
  }
  if (index < length_) {
    (*storage_)[index] = std::move(element);
    return;
  }
  storage_->push_back(std::move(element));
  while (auto next = after_gap_.extract(++length_)) storage_->push_back(std::move(next.mapped()));
}

void TensorList::insert(Int index, Tensor element) {
  const std::span old = elements();
  if (index == length_) return set(index, std::move(element));
  require_same_dtype(front(), element);
  std::vector all(old.begin(), old.end());
  all.insert(all.begin() + index, std::move(element));
  *this = TensorList(std::move(all));
}

void TensorList::erase(Int index) {
  std::vector all(elements().begin(), elements().end());
  all.erase(all.begin() + index);
  *this = TensorList(std::move(all));
}

}  // namespace flatrun::ops
