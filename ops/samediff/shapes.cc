// Ops that rearrange, repeat or pad the elements of one tensor.
#include <algorithm>

#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"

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
  const Value gradient = cast(op.input(op.has_input(2) ? 2 : 1), x.dtype());
  require_type(gradient.type(), tile(x, repeats).type(), "the gradient");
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

struct Margins {
  Ints before;
  Ints after;
};

// From a table with a row for each of `axes` axes.
Margins read_margins(Value table, Int axes) {
  require(table.size() == 2 * axes && (axes == 0 || table.shape().back() == 2),
          "expected a [{}, 2] table of amounts before and after, found {}", axes, table.shape());
  const Ints amounts = table.read_ints();
  require(std::ranges::all_of(amounts, [](Int amount) { return amount >= 0; }), "the amounts {} must not be negative",
          amounts);
  Margins margins;
  for (Int axis = 0; axis < axes; ++axis) {
    margins.before.push_back(amounts[2 * axis]);
    margins.after.push_back(amounts[2 * axis + 1]);
  }
  return margins;
}

Value pad_op(const Call& op) {
  enum Mode : std::uint8_t { kConstant, kReflect, kSymmetric };
  const Value x = op.input(0);
  const Int mode = op.int_arg(0, kConstant);
  require(mode >= kConstant && mode <= kSymmetric, "the padding mode must be 0 to 2, found {}", mode);
  const auto [before, after] = read_margins(op.input(1), x.rank());
  if (mode != kConstant) return pad(x, before, after, mode == kReflect ? Border::kReflect : Border::kSymmetric);
  const Value fill = op.has_input(2) ? take(flatten(op.input(2)), 0, 0) : scalar_like(x, op.float_arg(0, 0));
  return pad(x, before, after, cast(fill, x.dtype()));
}

Int block_size(const Call& op) {
  require(op.input(0).rank() == 4, "expected [batch, height, width, channels], found {}", op.input(0).shape());
  require(op.int_arg(0) > 0, "the block size must be positive, found {}", op.int_arg(0));
  return op.int_arg(0);
}

Value space_to_batch(const Call& op) {
  const Int block = block_size(op);
  const auto [before, after] = read_margins(op.input(1), 2);
  const Value x =
      pad(op.input(0), {0, before[0], before[1], 0}, {0, after[0], after[1], 0}, scalar_like(op.input(0), 0));
  require(x.extent(1) % block == 0 && x.extent(2) % block == 0,
          "the block size {} must divide the height and width of the padded image {}", block, x.shape());
  const Int height = x.extent(1) / block;
  const Int width = x.extent(2) / block;
  const Value blocks = reshape(x, {x.extent(0), height, block, width, block, x.extent(3)});
  return reshape(transpose(blocks, {2, 4, 0, 1, 3, 5}), {x.extent(0) * block * block, height, width, x.extent(3)});
}

Value batch_to_space(const Call& op) {
  const Value x = op.input(0);
  const Int block = block_size(op);
  require(x.extent(0) % checked_multiply(block, block) == 0, "the square of the block size {} must divide the batch {}",
          block, x.extent(0));
  const Int batch = x.extent(0) / (block * block);
  const Value blocks = reshape(x, {block, block, batch, x.extent(1), x.extent(2), x.extent(3)});
  Value image =
      reshape(transpose(blocks, {2, 3, 0, 4, 1, 5}), {batch, x.extent(1) * block, x.extent(2) * block, x.extent(3)});
  const auto [before, after] = read_margins(op.input(1), 2);
  for (const Int side : {0, 1}) {
    const Int extent = image.extent(side + 1);
    const Int cropped = checked_add(before[side], after[side]);
    require(cropped <= extent, "cannot crop {} from an extent of {}", cropped, extent);
    image = slice(image, side + 1, before[side], extent - cropped);
  }
  return image;
}

}  // namespace

void add_shapes(Ops& ops) {
  ops.add("reshape", reshape_op);
  ops.add("permute", permute);
  ops.add("transpose", permute);
  ops.add("order", [](const Call& op) { return op.input(0); });  // every tensor is row-major
  ops.add("squeeze", squeeze_op);
  ops.add("expand_dims", expand_dims);
  ops.add("tile", [](const Call& op) { return tile(op.input(0), tile_repeats(op, op.has_input(1))); });
  ops.add("tile_bp", tile_bp);
  ops.add("tile_to_shape", [](const Call& op) { return broadcast_to(op.input(0), op.int_args()); });
  ops.add("tile_to_shape_bp", tile_to_shape_bp);
  ops.add("pad", pad_op);
  ops.add("space_to_batch", space_to_batch);
  ops.add("batch_to_space", batch_to_space);
}

}  // namespace flatrun::ops::samediff
