// Arithmetic on shapes and axes. Anything that could overflow is checked.
#pragma once

#include <cstddef>
#include <span>

#include "flatrun/tensor.h"
#include "graph/base/integers.h"

namespace flatrun {

inline constexpr Int kMaxRank = 32;

// Throws unless a tensor of this shape could exist: at most kMaxRank extents, none negative, and a product of the
// non-zero ones that leaves room to multiply by an element size.
Int element_count(std::span<const Int> shape);

std::size_t byte_size(const TensorType& type);

Ints row_major_strides(const Shape& shape);

// Turns an axis that may count from the end into one in [0, rank).
Int normalize_axis(Int axis, Int rank);

// The same for each, in ascending order and without repeats.
Ints normalize_axes(const Ints& axes, Int rank);

// begin, begin + 1, ..., end - 1.
Ints axis_range(Int begin, Int end);

// The axes in [0, rank) that are not among `axes`.
Ints other_axes(const Ints& axes, Int rank);

// values[indices[0]], values[indices[1]], ...
Ints pick(const Ints& values, const Ints& indices);

Ints join(Ints first, const Ints& second);

// All axes but the last two.
inline Shape batch_of(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }

Ints inverse_permutation(const Ints& permutation);

// NumPy's rule.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// Whether an array of shape `from` can be repeated to fill `to`.
bool broadcasts_to(const Shape& from, const Shape& to);

// The strides that read a row-major array of shape `from` as if it had been repeated to fill `to`.
Ints broadcast_strides(const Shape& from, const Shape& to);

// A shape seen as [outer, extent, inner] around the axes [first, last].
struct AxisSplit {
  Int outer;
  Int extent;
  Int inner;
};
AxisSplit split_at(const Shape& shape, Int first, Int last);
inline AxisSplit split_at(const Shape& shape, Int axis) { return split_at(shape, axis, axis); }

}  // namespace flatrun
