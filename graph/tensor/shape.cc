#include "graph/tensor/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun {

// Of a list that is too long to be a shape or its padding, only the start is shown.
std::string to_string(const Shape& shape) {
  constexpr std::size_t kShownOfLongList = 8;
  if (std::ssize(shape) <= 2 * kMaxRank) return fmt::format("[{}]", fmt::join(shape, ", "));
  return fmt::format("[{}, ... ({} entries)]", fmt::join(std::span(shape).first(kShownOfLongList), ", "), shape.size());
}

std::string to_string(const TensorType& type) { return text("{}{}", type.dtype, type.shape); }

Int element_count(std::span<const Int> shape) {
  constexpr Int kMaxElements = Int{1} << 56;
  require(std::ssize(shape) <= kMaxRank, "a rank of {} is above the limit of {}", shape.size(), kMaxRank);
  Int count = 1;
  bool empty = false;
  for (const Int extent : shape) {
    empty |= extent == 0;
    if (extent < 0 || __builtin_mul_overflow(count, std::max<Int>(extent, 1), &count) || count > kMaxElements) {
      fail(ErrorKind::kInvalidArgument, "the shape {} {}", Shape(shape.begin(), shape.end()),
           extent < 0 ? "has a negative dimension" : "is too large");
    }
  }
  return empty ? 0 : count;
}

std::size_t byte_size(const TensorType& type) { return element_count(type.shape) * size_of(type.dtype); }

Ints row_major_strides(const Shape& shape) {
  Ints strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), Int{1}, std::multiplies());
  return strides;
}

Int normalize_axis(Int axis, Int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(const Ints& axes, Int rank) {
  Ints result;
  for (const Int axis : axes) result.push_back(normalize_axis(axis, rank));
  std::ranges::sort(result);
  result.erase(std::ranges::unique(result).begin(), result.end());
  return result;
}

Ints axis_range(Int begin, Int end) {
  Ints axes(std::max<Int>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Ints other_axes(const Ints& axes, Int rank) {
  Ints others = axis_range(0, rank);
  std::erase_if(others, [&](Int axis) { return std::ranges::find(axes, axis) != axes.end(); });
  return others;
}

Ints pick(const Ints& values, const Ints& indices) {
  Ints picked;
  for (const Int index : indices) picked.push_back(values.at(index));
  return picked;
}

Ints join(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (Int i = 0; i < std::ssize(permutation); ++i) inverse.at(permutation[i]) = i;
  return inverse;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto extent = result.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++extent) {
    require(*extent == *other || *extent == 1 || *other == 1, "shapes {} and {} do not broadcast", a, b);
    if (*extent == 1) *extent = *other;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](Int f, Int t) { return f == t || f == 1; });
}

Ints broadcast_strides(const Shape& from, const Shape& to) {
  Ints strides = row_major_strides(from);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  return join(Ints(to.size() - from.size(), 0), strides);
}

AxisSplit split_at(const Shape& shape, Int first, Int last) {
  const std::span all(shape);
  return {element_count(all.first(first)), element_count(all.subspan(first, last + 1 - first)),
          element_count(all.subspan(last + 1))};
}

}  // namespace flatrun
