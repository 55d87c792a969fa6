#include "ops/expr/shapes.h"

#include <algorithm>

#include "graph/base/check.h"
#include "ops/expr/arithmetic.h"
#include "ops/expr/indexing.h"

namespace flatrun::ops {

Value reshape(Value x, Shape shape) {
  if (const auto unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    const Shape asked = shape;
    *unknown = 1;
    require(std::ranges::count(shape, -1) == 0, "only one dimension of {} may be -1", asked);
    const Int rest = element_count(shape);
    require(rest != 0 && x.size() % rest == 0, "cannot reshape {} to {}", x.shape(), asked);
    *unknown = x.size() / rest;
  }
  return shape == x.shape() ? x : emit(Reshape{std::move(shape)}, {x});
}

Value flatten(Value x) { return reshape(x, {x.size()}); }

Value as_matrix(Value x, Int axis) {
  const std::span shape(x.shape());
  if (axis != x.rank()) axis = x.axis(axis);
  return reshape(x, {element_count(shape.first(axis)), element_count(shape.subspan(axis))});
}

Value unsqueeze(Value x, const Ints& axes) {
  const Ints added = normalize_axes(axes, x.rank() + std::ssize(axes));
  require(added.size() == axes.size(), "the axes {} must not repeat", axes);
  Shape shape = x.shape();
  for (const Int axis : added) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value squeeze(Value x, const Ints& axes) {
  for (const Int axis : axes) {
    require(x.extent(axis) == 1, "cannot squeeze axis {} of {}: its size is not 1", axis, x.shape());
  }
  return reshape(x, pick(x.shape(), other_axes(normalize_axes(axes, x.rank()), x.rank())));
}

Value one_number(Value x, std::string_view what) {
  require(x.size() == 1, "{} must be one number, found {}", what, x.shape());
  return reshape(x, {});
}

Value with_rank(Value x, Int rank) { return unsqueeze(x, axis_range(0, rank - x.rank())); }

Value along_axis(Value vector, Int axis, Int rank) {
  Shape shape(rank, 1);
  shape[normalize_axis(axis, rank)] = vector.size();
  return reshape(vector, shape);
}

bool is_reshape(const Shape& shape, const Ints& permutation) {
  Ints moved = permutation;
  std::erase_if(moved, [&](Int axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(moved);
}

Value transpose(Value x, Ints permutation) {
  for (Int& axis : permutation) axis = x.axis(axis);
  return permutation == axis_range(0, x.rank()) ? x : emit(Transpose{std::move(permutation)}, {x});
}

Value transposed(Value x) { return move_axis(x, -1, -2); }

Value move_axis(Value x, Int from, Int to) {
  Ints permutation = other_axes({x.axis(from)}, x.rank());
  permutation.insert(permutation.begin() + x.axis(to), x.axis(from));
  return transpose(x, permutation);
}

Value broadcast_to(Value x, const Shape& shape) {
  if (broadcasts_to(x.shape(), shape) && element_count(shape) == x.size()) return reshape(x, shape);
  return emit(Broadcast{shape}, {x});
}

Value tile(Value x, const Ints& repeats) {
  require(std::ssize(repeats) == x.rank(), "{} needs {} repeat counts, found {}", x.shape(), x.rank(), repeats);
  Shape spread;
  Shape repeated;
  Shape result;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    require(repeats[axis] >= 0, "the repeat counts {} must not be negative", repeats);
    if (repeats[axis] != 1) {
      spread.push_back(1);
      repeated.push_back(repeats[axis]);
    }
    spread.push_back(x.extent(axis));
    repeated.push_back(x.extent(axis));
    result.push_back(checked_multiply(x.extent(axis), repeats[axis]));
  }
  return reshape(broadcast_to(reshape(x, spread), repeated), result);
}

Range clamped_range(Int extent, Int begin, Int end, Int step) {
  require(step != 0, "a slice's step must not be 0");
  step = std::clamp(step, -extent - 1, extent + 1);
  const auto clamp = [&](Int position) {
    if (position < 0) position += extent;
    return step > 0 ? std::clamp<Int>(position, 0, extent) : std::clamp<Int>(position, -1, extent - 1);
  };
  const Int distance = step > 0 ? clamp(end) - clamp(begin) : clamp(begin) - clamp(end);
  return {clamp(begin), std::max<Int>(ceil_divide(distance, std::abs(step)), 0), step};
}

std::vector<Range> whole_ranges(Value x) {
  std::vector<Range> ranges;
  for (const Int extent : x.shape()) ranges.push_back({0, extent});
  return ranges;
}

Value slice(Value x, const std::vector<Range>& ranges) {
  Slice primitive;
  for (const Range& range : ranges) {
    primitive.starts.push_back(range.start);  // even if it is empty, so that a template sees it move
    primitive.steps.push_back(range.count <= 1 ? 1 : range.step);
    primitive.shape.push_back(range.count);
  }
  const bool whole =
      primitive.shape == x.shape() && primitive.starts == Ints(x.rank(), 0) && primitive.steps == Ints(x.rank(), 1);
  return whole ? x : emit(primitive, {x});
}

Value slice(Value x, Int axis, Int start, Int count) {
  std::vector<Range> ranges = whole_ranges(x);
  ranges[x.axis(axis)] = {start, count};
  return slice(x, ranges);
}

Value take(Value x, Int axis, Int position) { return squeeze(slice(x, axis, position, 1), {axis}); }

Value flip(Value x, const Ints& axes) {
  std::vector<Range> ranges = whole_ranges(x);
  for (const Int axis : axes) ranges[x.axis(axis)] = {x.extent(axis) - 1, x.extent(axis), -1};
  return slice(x, ranges);
}

Values split(Value x, Int axis, const Ints& sizes) {
  Int total = 0;
  for (const Int size : sizes) total = checked_add(total, size);
  require(total == x.extent(axis), "the sizes {} do not add up to axis {} of {}", sizes, axis, x.shape());
  Values parts;
  Int start = 0;
  for (const Int size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start += size;
  }
  return parts;
}

Values split_evenly(Value x, Int axis, Int parts) {
  constexpr Int kMostParts = 1 << 16;
  require(parts > 0 && parts <= kMostParts && x.extent(axis) % parts == 0,
          "axis {} of {} cannot be split into {} equal parts", axis, x.shape(), parts);
  return split(x, axis, Ints(parts, x.extent(axis) / parts));
}

Value concat(const Values& parts, Int axis) {
  require(!parts.empty(), "there is nothing to join");
  axis = parts[0].axis(axis);
  return parts.size() == 1 ? parts[0] : emit(Concat{axis}, parts);
}

Value stack(const Values& parts, Int axis) {
  Values raised;
  for (const Value part : parts) {
    require(part.shape() == parts[0].shape(), "cannot stack {} and {}", parts[0].shape(), part.shape());
    raised.push_back(unsqueeze(part, {axis}));
  }
  return concat(raised, axis);
}

Value pad(Value x, const Ints& before, const Ints& after, Value fill) {
  if (before == Ints(x.rank(), 0) && after == before) return x;
  return emit(Pad{before, after}, {x, reshape(fill, {})});
}

Value with_extent(Value x, Int axis, Int extent, double fill) {
  if (extent <= x.extent(axis)) return slice(x, axis, 0, extent);
  Ints after(x.rank(), 0);
  after[x.axis(axis)] = extent - x.extent(axis);
  return pad(x, Ints(x.rank(), 0), after, scalar_like(x, fill));
}

Value border_sources(Value positions, Int extent, Border border) {
  if (border == Border::kEdge || extent <= 1) return clip(positions, 0, extent - 1);
  if (border == Border::kWrap) return binary(BinaryOp::kFloorMod, positions, extent);
  const Int period = border == Border::kReflect ? 2 * extent - 2 : 2 * extent;
  const Value phases = binary(BinaryOp::kFloorMod, positions, period);
  return minimum(phases, (border == Border::kReflect ? period : period - 1) - phases);
}

Value pad(Value x, const Ints& before, const Ints& after, Border border) {
  const Shape padded = Pad{before, after}.infer({x.type(), {x.dtype(), {}}}).shape;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    const Int extent = x.extent(axis);
    if (padded[axis] == extent) continue;
    require(extent > 0, "axis {} of {} is empty, so it can only be padded with a constant", axis, x.shape());
    x = gather(x, border_sources(iota(x.program(), padded[axis]) - before[axis], extent, border), axis);
  }
  return x;
}

}  // namespace flatrun::ops
