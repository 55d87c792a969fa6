// Ops that rearrange or repeat the elements of one tensor.
#include <algorithm>

#include "ops/expr/space_to_depth.h"
#include "ops/expr/windows.h"
#include "ops/primitives/searching.h"
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

// The product of the extents that are above 0.
Int known_count(Shape shape) {
  std::erase_if(shape, [](Int extent) { return extent <= 0; });
  return element_count(shape);
}

Value reshape_op(const Call& op) {
  const Value x = op.input(0);
  // A leading -'c' or -'f' asks for a storage order, which does not change the values.
  const Int first = op.int_arg(0, 0);
  Shape shape = op.ints_input_or_args(1, first == -'c' || first == -'f' ? 1 : 0);
  // Beside a 0 any extent would fit, so -1 takes what the other extents of x leave.
  if (std::ranges::count(shape, 0) > 0 && std::ranges::count(shape, -1) == 1) {
    *std::ranges::find(shape, -1) = known_count(x.shape()) / known_count(shape);
  }
  return reshape(x, shape);
}

Value permute(const Call& op) {
  Ints permutation = op.ints_input_or_args(1);
  if (permutation.empty()) {
    permutation = all_axes(op.input(0));
    std::ranges::reverse(permutation);
  }
  return transpose(op.input(0), permutation);
}

// Listed axes that are longer than 1 stay. The axes cannot matter for [] and [1], and are not checked there.
Value squeeze_op(const Call& op) {
  const Value x = op.input(0);
  Ints axes = op.int_args().empty() ? op.ints_input_or_args(1) : op.int_args();
  if (axes.empty() || (x.rank() <= 1 && x.size() == 1)) axes = all_axes(x);
  std::erase_if(axes, [&](Int axis) { return x.extent(axis) != 1; });
  return squeeze(x, axes);
}

Value expand_dims(const Call& op) {
  const Value x = op.input(0);
  if (x.rank() <= 1 && x.size() == 1) return unsqueeze(x, {0});
  return unsqueeze(x, {op.int_args().empty() ? op.input(1).read_int() : op.int_arg(0)});
}

Ints tile_repeats(const Call& op, bool has_repeats_input) {
  const bool in_args = !has_repeats_input || std::ssize(op.int_args()) == op.input(0).rank();
  return in_args ? op.int_args() : op.input(1).read_ints();
}

Value tile_bp(const Call& op) {
  const Value x = op.input(0);
  const Ints repeats = tile_repeats(op, op.has_input(2));
  const Value gradient = checked_gradient(op.input(op.has_input(2) ? 2 : 1), tile(x, repeats).type());
  Shape spread;
  Ints copies;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] != 1) {
      copies.push_back(std::ssize(spread));
      spread.push_back(repeats[axis]);
    }
    spread.push_back(x.extent(axis));
  }
  return reshape(sum(reshape(gradient, spread), copies), x.shape());
}

Value tile_to_shape_bp(const Call& op) {
  const Value x = op.input(0);
  const Value gradient = cast(op.input(1), x.dtype());
  require(broadcasts_to(x.shape(), gradient.shape()), "{} does not broadcast to the gradient {}", x.shape(),
          gradient.shape());
  return unbroadcast(gradient, x);
}

// The integer arguments are one count or a count for each slice, and then the axis.
Value repeat(const Call& op) {
  const Value x = op.input(0);
  Ints counts = op.int_args();
  require(counts.size() >= 2, "expected the counts and then the axis, found {}", counts);
  const Int axis = x.axis(counts.back());
  counts.pop_back();
  require((counts.size() == 1 || std::ssize(counts) == x.extent(axis)) && std::ranges::min(counts) >= 0,
          "cannot repeat the {} slices along axis {} by the counts {}", x.extent(axis), axis, counts);
  if (counts.size() == 1) return repeat_each(x, axis, counts[0]);
  Ints ends;
  for (const Int count : counts) ends.push_back(checked_add(ends.empty() ? 0 : ends.back(), count));
  const Values bounds_and_places{cast(int64s(op.program(), ends), DType::kFloat64),
                                 cast(iota(op.program(), ends.back()), DType::kFloat64)};
  return gather(x, emit(Bucketize{}, bounds_and_places), axis);
}

Value rolled(Value x, Int axis, Value shift) {
  const Int extent = x.extent(axis);
  if (extent <= 1) return x;
  const auto wrapped = [extent](Value places) { return binary(BinaryOp::kFloorMod, places, extent); };
  return gather(x, wrapped(iota(x.program(), extent) - wrapped(shift)), axis);
}

// The shifts and the axes are inputs, or one shift and the axes are arguments. No axes roll the flattened tensor.
Value roll(const Call& op) {
  Value x = op.input(0);
  const Value shifts = op.has_input(1) ? as_indices(flatten(op.input(1))) : int64s(op.program(), {op.int_arg(0)});
  const Ints axes = op.ints_input_or_args(2, 1);
  require(shifts.size() == 1 || (!axes.empty() && shifts.size() == std::ssize(axes)),
          "{} shifts do not match the axes {}", shifts.size(), axes);
  if (axes.empty()) return reshape(rolled(flatten(x), 0, shifts), x.shape());
  for (Int i = 0; i < std::ssize(axes); ++i) x = rolled(x, axes[i], take(shifts, 0, i % shifts.size()));
  return x;
}

Blocks read_blocks(const Call& op) { return {.size = op.int_arg(0), .channels_last = op.int_arg(1, 0) == 1}; }

}  // namespace

void add_shapes(Ops& ops) {
  ops.add("reshape", reshape_op);
  ops.add({"reshapeas", "reshape_as"},
          [](const Call& op) { return cast(reshape(op.input(0), op.input(1).shape()), op.input(1).dtype()); });
  ops.add("flatten_2d", [](const Call& op) { return as_matrix(op.input(0), op.int_arg(0)); });
  ops.add("permute", permute);
  ops.add("transpose", permute);
  ops.add("order", [](const Call& op) { return op.input(0); });  // every tensor is row-major
  ops.add("squeeze", squeeze_op);
  ops.add("expand_dims", expand_dims);
  ops.add("tile", [](const Call& op) { return tile(op.input(0), tile_repeats(op, op.has_input(1))); });
  ops.add("tile_bp", tile_bp);
  ops.add("tile_to_shape", [](const Call& op) { return broadcast_to(op.input(0), op.int_args()); });
  ops.add("tile_to_shape_bp", tile_to_shape_bp);
  ops.add("broadcast_to", [](const Call& op) { return broadcast_to(op.input(0), op.input(1).read_ints()); });
  ops.add("repeat", repeat);
  ops.add("roll", roll);
  ops.add("space_to_depth", [](const Call& op) { return space_to_depth(op.input(0), read_blocks(op)); });
  ops.add("depth_to_space", [](const Call& op) { return depth_to_space(op.input(0), read_blocks(op)); });
}

}  // namespace flatrun::ops::samediff
