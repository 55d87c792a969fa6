#include "runtime/plan/resizable_type.h"

#include <algorithm>

namespace flatrun::runtime {

std::optional<ResizableType> ResizableType::fit(const Samples<Int>& lengths, const Samples<const TensorType*>& types) {
  const auto& [first, second, third] = types;
  const auto is_alike = [&](const TensorType* type) {
    return type->dtype == types[0]->dtype && type->shape.size() == types[0]->shape.size();
  };
  if (!std::ranges::all_of(types, is_alike)) return std::nullopt;
  ResizableType type{first->dtype};
  int degree = 0;
  for (std::size_t axis = 0; axis < first->shape.size(); ++axis) {
    const auto extent = Polynomial::fit(lengths, {first->shape[axis], second->shape[axis], third->shape[axis]});
    if (!extent) return std::nullopt;
    degree += type.shape.emplace_back(*extent).degree();
  }
  return degree <= 2 ? std::optional(type) : std::nullopt;
}

TensorType ResizableType::at(Int length) const {
  TensorType type{dtype, Shape(shape.size())};
  std::ranges::transform(shape, type.shape.begin(), [&](const Polynomial& extent) { return extent.at(length); });
  return type;
}

bool ResizableType::matches(Int length, const TensorType& type) const {
  return type.dtype == dtype &&
         std::ranges::equal(shape, type.shape, {}, [&](const Polynomial& extent) { return extent.at(length); });
}

}  // namespace flatrun::runtime
