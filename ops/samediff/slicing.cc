// Slicing and reversing.
#include <algorithm>

#include "ops/expr/selection.h"
#include "ops/samediff/call.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// The begins and sizes are inputs 1 and 2, or else the integer arguments.
std::vector<Range> read_window(const Call& op) {
  const Value x = op.input(0);
  const bool in_inputs = op.has_input(2);
  const Ints begins = in_inputs ? op.input(1).read_ints() : op.int_args(0, x.rank());
  const Ints sizes = in_inputs ? op.input(2).read_ints() : op.int_args(x.rank(), x.rank());
  require(std::ssize(begins) == x.rank() && std::ssize(sizes) == x.rank(),
          "{} needs {} begins and sizes, found {} and {}", x.shape(), x.rank(), begins, sizes);
  std::vector<Range> ranges;
  for (Int axis = 0; axis < x.rank(); ++axis) {
    const Int begin = begins[axis];
    const Int extent = x.extent(axis);
    require(begin >= 0 && begin <= extent && sizes[axis] >= -1 && sizes[axis] <= extent - begin,
            "a slice of sizes {} from {} does not lie within {}", sizes, begins, x.shape());
    ranges.push_back({begin, sizes[axis] == -1 ? extent - begin : sizes[axis]});
  }
  return ranges;
}

Value slice_bp(const Call& op) {
  const Value x = op.input(0);
  Shape shape;
  Ints before;
  Ints after;
  for (Int axis = 0; const Range& range : read_window(op)) {
    shape.push_back(range.count);
    before.push_back(range.start);
    after.push_back(x.extent(axis++) - range.start - range.count);
  }
  return pad(shaped_input(op, op.has_input(2) ? 3 : 1, shape, "the gradient"), before, after, scalar_like(x, 0));
}

// What stands between two commas in Python's x[..., None, 2, 1:5:2].
struct Subscript {
  enum Kind : std::uint8_t { kEllipsis, kNewAxis, kIndex, kRange };

  bool takes_an_axis() const { return kind == kIndex || kind == kRange; }

  Kind kind = kRange;
  std::optional<Int> begin;
  std::optional<Int> end;
  Int stride = 1;
};

// Five masks with a bit for each subscript come first. Begins, ends and strides follow them, or are the
// inputs from `first_input` on.
std::vector<Subscript> read_subscripts(const Call& op, std::size_t first_input) {
  enum Mask : std::uint8_t { kNoBegin, kEllipsis, kNoEnd, kNewAxis, kShrink, kMaskCount };
  const std::size_t in_args = op.int_args(kMaskCount).size();
  require(op.has_input(first_input) || in_args % 3 == 0,
          "expected equally many begins, ends and strides after the masks, found {} integer arguments", in_args);
  const auto list = [&](std::size_t which) {
    return op.has_input(first_input) ? op.input(first_input + which).read_ints()
                                     : op.int_args(kMaskCount + which * in_args / 3, in_args / 3);
  };
  const Ints begins = list(0);
  const Ints ends = list(1);
  const Ints strides = list(2);
  require(ends.size() == begins.size() && strides.size() == begins.size(),
          "the begins {}, ends {} and strides {} must be equally many", begins, ends, strides);

  std::vector<Subscript> subscripts;
  for (std::size_t i = 0; i < begins.size(); ++i) {
    const auto is_set = [&](Mask mask) { return i < 64 && ((op.int_arg(mask) >> i) & 1) != 0; };
    if (is_set(kEllipsis)) {
      subscripts.push_back({Subscript::kEllipsis});
    } else if (is_set(kNewAxis)) {
      subscripts.push_back({Subscript::kNewAxis});
    } else if (is_set(kShrink)) {
      subscripts.push_back({Subscript::kIndex, begins[i]});
    } else {
      subscripts.push_back({Subscript::kRange, is_set(kNoBegin) ? std::nullopt : std::optional(begins[i]),
                            is_set(kNoEnd) ? std::nullopt : std::optional(ends[i]), strides[i]});
    }
  }
  return subscripts;
}

// Spells out the ellipsis, which is implied at the end, so that each axis has a subscript.
std::vector<Subscript> for_each_axis(std::vector<Subscript> subscripts, Int rank) {
  const Int taken = std::ranges::count_if(subscripts, &Subscript::takes_an_axis);
  require(taken <= rank, "{} axes are sliced, but there are only {}", taken, rank);
  require(std::ranges::count(subscripts, Subscript::kEllipsis, &Subscript::kind) <= 1,
          "there may be only one ellipsis");
  auto ellipsis = std::ranges::find(subscripts, Subscript::kEllipsis, &Subscript::kind);
  if (ellipsis != subscripts.end()) ellipsis = subscripts.erase(ellipsis);
  subscripts.insert(ellipsis, rank - taken, Subscript{});
  return subscripts;
}

Range range_of(const Subscript& subscript, Int extent) {
  if (subscript.kind == Subscript::kIndex) {
    const Int index = subscript.begin.value_or(0);
    require(index >= -extent && index < extent, "index {} is out of range for an axis of size {}", index, extent);
    return {index < 0 ? index + extent : index, 1};
  }
  const bool forward = subscript.stride > 0;
  return clamped_range(extent, subscript.begin.value_or(forward ? 0 : -1),
                       subscript.end.value_or(forward ? extent : -extent - 1), subscript.stride);
}

Value strided_slice(Value x, const std::vector<Subscript>& subscripts) {
  // As in libnd4j, slicing an axis of a scalar gives nothing rather than an error.
  if (x.rank() == 0 && std::ranges::any_of(subscripts, &Subscript::takes_an_axis)) return slice(flatten(x), 0, 0, 0);
  std::vector<Range> ranges;
  Shape shape;
  for (const Subscript& subscript : for_each_axis(subscripts, x.rank())) {
    if (subscript.takes_an_axis()) ranges.push_back(range_of(subscript, x.extent(std::ssize(ranges))));
    if (subscript.kind == Subscript::kRange) shape.push_back(ranges.back().count);
    if (subscript.kind == Subscript::kNewAxis) shape.push_back(1);
  }
  return reshape(slice(x, ranges), shape);
}

// Slicing the positions of x tells where each element of the gradient belongs.
Value strided_slice_bp(const Call& op) {
  const Value x = op.input(0);
  const Value positions = strided_slice(reshape(iota(op.program(), x.size()), x.shape()), read_subscripts(op, 2));
  const Value gradient = flatten(shaped_input(op, 1, positions.shape(), "the gradient"));
  return reshape(scatter_elements(full_like(flatten(x), 0), flatten(positions), gradient, 0), x.shape());
}

// Inputs: x, the axes if they are an input, the gradient.
Value reverse_bp(const Call& op) {
  const Value gradient = shaped_input(op, op.has_input(2) ? 2 : 1, op.input(0).shape(), "the gradient");
  return flip(gradient, op.has_input(2) ? op.input(1).read_ints() : op.int_args());
}

}  // namespace

void add_slicing(Ops& ops) {
  ops.add("slice", [](const Call& op) { return slice(op.input(0), read_window(op)); });
  ops.add("slice_bp", slice_bp);
  ops.add({"strided_slice", "stridedslice"},
          [](const Call& op) { return strided_slice(op.input(0), read_subscripts(op, 1)); });
  ops.add("strided_slice_bp", strided_slice_bp);
  ops.add({"reverse", "reverse_v2"}, [](const Call& op) { return flip(op.input(0), op.ints_input_or_args(1)); });
  ops.add("reverse_bp", reverse_bp);
  ops.add("reverse_sequence",
          [](const Call& op) { return reverse_sequences(op.input(0), op.input(1), op.int_arg(0), op.int_arg(1)); });
}

}  // namespace flatrun::ops::samediff
