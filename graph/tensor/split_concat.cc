#include "graph/tensor/split_concat.h"

#include <algorithm>

#include "graph/base/check.h"
#include "graph/base/interruption.h"
#include "graph/tensor/dtype.h"

namespace flatrun {
namespace {

constexpr Int kWorkPerPiece = 200;

// Rows of elements in a tensor.
struct Rows {
  Int first;
  Int stride;
};

template <class T>
void copy_rows(const T* from, Rows source, T* to, Rows target, Int count, Int length) {
  for (Int row = 0; row < count; ++row) {
    std::copy_n(from + source.first + row * source.stride, length, to + target.first + row * target.stride);
  }
}

void copy_rows(const Tensor& from, Rows source, Tensor& to, Rows target, Int count, Int length) {
  note_work(kWorkPerPiece + count * length);
  if (length == 0) return;
  const auto copy = [&]<class T> {
    copy_rows(static_cast<const T*>(from.data()), source, static_cast<T*>(to.data()), target, count, length);
  };
  if (from.dtype() == DType::kString) return copy.operator()<std::string>();
  dispatch_size(from.dtype(), copy);
}

Tensor piece(Tensor whole, Int axis, Int first, Int length, const MemoryBudget& memory) {
  const auto [outer, extent, inner] = split_at(whole.shape(), axis);
  TensorType type = whole.type();
  type.shape[axis] = length;
  if (outer == 1) {
    std::byte* start = static_cast<std::byte*>(whole.data()) + first * inner * size_of(type.dtype);
    return memory.kept(Tensor::borrow(type.dtype, type.shape, start, std::make_shared<Tensor>(whole)));
  }
  Tensor result = memory.tensor(type);
  copy_rows(whole, {first * inner, extent * inner}, result, {0, length * inner}, outer, length * inner);
  return result;
}

Shape without_axis(Shape shape, Int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

}  // namespace

std::vector<Tensor> split(const Tensor& whole, Int axis, const Ints& lengths, const MemoryBudget& memory) {
  axis = normalize_axis(axis, std::ssize(whole.shape()));
  std::vector<Tensor> pieces;
  for (Int first = 0; const Int length : lengths) {
    require(length >= 0 && length <= whole.shape()[axis] - first, "the lengths {} do not fit axis {} of {}", lengths,
            axis, whole.shape());
    note_work(kWorkPerPiece);
    pieces.push_back(piece(whole, axis, first, length, memory));
    first += length;
  }
  return pieces;
}

std::vector<Tensor> split_evenly(const Tensor& whole, Int axis, Int length, const MemoryBudget& memory) {
  constexpr Int kMostEmptyPieces = 1 << 16;  // an empty tensor can have any extent
  require(length > 0, "the length of a piece must be positive, found {}", length);
  const Int extent = whole.shape()[normalize_axis(axis, std::ssize(whole.shape()))];
  require_supported(whole.size() > 0 || extent / length <= kMostEmptyPieces, "{} makes over {} empty pieces",
                    whole.shape(), kMostEmptyPieces);
  memory.require_room_to_keep(extent / length);
  Ints lengths(extent / length, length);
  if (extent % length > 0) lengths.push_back(extent % length);
  return split(whole, axis, lengths, memory);
}

std::vector<Tensor> unstack(const Tensor& whole, Int axis, const MemoryBudget& memory) {
  const Shape shape = without_axis(whole.shape(), normalize_axis(axis, std::ssize(whole.shape())));
  std::vector<Tensor> slices = split_evenly(whole, axis, 1, memory);
  for (Tensor& slice : slices) slice = slice.reshaped(shape);
  return slices;
}

Tensor concat(std::span<const Tensor> parts, Int axis, const MemoryBudget& memory) {
  require(!parts.empty(), "there is nothing to join");
  TensorType type = parts[0].type();
  axis = normalize_axis(axis, std::ssize(type.shape));
  const Shape common = without_axis(type.shape, axis);
  type.shape[axis] = 0;
  for (const Tensor& part : parts) {
    require(part.dtype() == type.dtype && part.shape().size() == type.shape.size() &&
                without_axis(part.shape(), axis) == common,
            "cannot join {} and {} along axis {}", parts[0].type(), part.type(), axis);
    type.shape[axis] = checked_add(type.shape[axis], part.shape()[axis]);
  }
  Tensor result = memory.tensor(type);
  const auto [outer, extent, inner] = split_at(type.shape, axis);
  for (Int first = 0; const Tensor& part : parts) {
    const Int length = part.shape()[axis] * inner;
    copy_rows(part, {0, length}, result, {first, extent * inner}, outer, length);
    first += length;
  }
  return result;
}

Tensor stack(std::span<const Tensor> parts, Int axis, const MemoryBudget& memory) {
  require(!parts.empty(), "there is nothing to join");
  for (const Tensor& part : parts) {
    require(part.type() == parts[0].type(), "cannot stack {} and {}", parts[0].type(), part.type());
  }
  TensorType type = parts[0].type();
  axis = normalize_axis(axis, std::ssize(type.shape) + 1);
  type.shape.insert(type.shape.begin() + axis, std::ssize(parts));
  Tensor result = memory.tensor(type);
  const auto [outer, extent, inner] = split_at(type.shape, axis);
  for (Int index = 0; const Tensor& part : parts) {
    copy_rows(part, {0, inner}, result, {index++ * inner, extent * inner}, outer, inner);
  }
  return result;
}

Tensor view_rows(const Tensor& whole, Int first, Int count) {
  require(!whole.shape().empty() && first >= 0 && count >= 0 && count <= whole.shape()[0] - first,
          "{} does not have {} rows from row {} on", whole.type(), count, first);
  return piece(whole, 0, first, count, MemoryBudget());
}

void write_rows(const Tensor& rows, Tensor& whole, Int first) {
  Tensor target = view_rows(whole, first, rows.shape().empty() ? 0 : rows.shape()[0]);
  require(rows.type() == target.type(), "expected {}, found {}", target.type(), rows.type());
  copy_rows(rows, {0, 0}, target, {0, 0}, 1, static_cast<Int>(rows.size()));
}

}  // namespace flatrun
