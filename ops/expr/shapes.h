// Reshaping, transposing, slicing, joining and padding.
#pragma once

#include <cstdint>

#include "ops/primitives/movement.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// One extent may be -1, and is then inferred.
Value reshape(Value x, Shape shape);
Value flatten(Value x);
// [the axes before `axis`, the axes from it on]. `axis` may equal the rank.
Value as_matrix(Value x, Int axis);
// The axes are positions in the result.
Value unsqueeze(Value x, const Ints& axes);
// Each of the axes must have extent 1.
Value squeeze(Value x, const Ints& axes);
// A tensor of one element and any rank, as a scalar. `what` names it in the message.
Value one_number(Value x, std::string_view what);
// Adds leading axes of extent 1.
Value with_rank(Value x, Int rank);
// Shapes the elements of `vector` to broadcast along one axis of a tensor of that rank.
Value along_axis(Value vector, Int axis, Int rank);

Value transpose(Value x, Ints permutation);
// Swaps the last two axes.
Value transposed(Value x);
Value move_axis(Value x, Int from, Int to);
// Whether the transposition leaves every element where it is, because it only moves axes of extent 1.
bool is_reshape(const Shape& shape, const Ints& permutation);

Value broadcast_to(Value x, const Shape& shape);
Value tile(Value x, const Ints& repeats);

// `count` positions from `start` on, `step` apart.
struct Range {
  Int start = 0;
  Int count = 0;
  Int step = 1;
};
// Python's begin:end:step on an axis of this extent.
Range clamped_range(Int extent, Int begin, Int end, Int step);
// The ranges that take all of each axis.
std::vector<Range> whole_ranges(Value x);
Value slice(Value x, const std::vector<Range>& ranges);
Value slice(Value x, Int axis, Int start, Int count);
// One position along the axis, which is dropped.
Value take(Value x, Int axis, Int position);
Value flip(Value x, const Ints& axes);

// The sizes must add up to the axis's extent.
Values split(Value x, Int axis, const Ints& sizes);
Values split_evenly(Value x, Int axis, Int parts);
Value concat(const Values& parts, Int axis);
Value stack(const Values& parts, Int axis);

Value pad(Value x, const Ints& before, const Ints& after, Value fill);
// Truncates the axis to this extent, or pads its end with `fill`.
Value with_extent(Value x, Int axis, Int extent, double fill = 0);

// How the elements next to an edge continue it: a b c | becomes  b a,  c b,  c c  or  a b.
enum class Border : std::uint8_t { kReflect, kSymmetric, kEdge, kWrap };
Value pad(Value x, const Ints& before, const Ints& after, Border border);
// For int64 positions that may lie outside an axis of this extent, those inside it that such padding reads.
Value border_sources(Value positions, Int extent, Border border);

}  // namespace flatrun::ops
