// Ops that pick elements by a condition, and ops that make masks.
#include "ops/expr/selection.h"

#include <algorithm>

#include "graph/formats/flatgraph/codes.h"
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/conditions.h"

namespace flatrun::ops::samediff {
namespace {

// The condition decides for each element, or for each slice along axis 0.
Value select(const Call& op) {
  const Value condition = op.input(0);
  const Value x = op.input(1);
  const Value y = cast(op.input(2), x.dtype());
  require(x.shape() == y.shape(), "x and y must have the same shape, found {} and {}", x.shape(), y.shape());
  if (condition.shape() == x.shape() || (condition.size() == 1 && x.size() == 1)) {
    return where(reshape(condition, x.shape()), x, y);
  }
  require(x.rank() > 0 && condition.size() == x.extent(0),
          "the condition {} must have the shape of x and y, {}, or an element for each of their rows",
          condition.shape(), x.shape());
  return where(along_axis(condition, 0, x.rank()), x, y);
}

// The k-th true place takes element k of the replacements, unless there is only one.
Value replace_where(Value condition, Value x, Value replacements) {
  if (replacements.size() == 1) return where(condition, reshape(replacements, {}), x);
  const Value flags = cast(cast(flatten(condition), DType::kBool), DType::kInt64);
  // Counting from 1 leaves 0 for the other places.
  const Value turns = reshape(emit(Scan{}, {flags}) * flags, x.shape());
  return where(condition, gather(pad(flatten(replacements), {1}, {0}, scalar_like(x, 0)), turns, 0), x);
}

Values numpy_where(const Call& op) {
  const Value condition = op.input(0);
  if (op.has_input(1)) {
    const Value x = op.input(1);
    return {condition.shape() == x.shape() ? replace_where(condition, x, cast(op.input(2), x.dtype())) : select(op)};
  }
  const Value coordinates = true_coordinates(condition.rank() == 0 ? flatten(condition) : condition);
  Values lists;
  for (Int axis = 0; axis < coordinates.extent(1); ++axis) lists.push_back(take(coordinates, 1, axis));
  return lists;
}

// Of two inputs, a single number is what the other is compared with, whichever comes first.
Values choose(const Call& op) {
  constexpr double kEpsilon = 1e-5;
  const bool swapped = op.has_input(1) && is_scalar_like(op.input(0)) && !is_scalar_like(op.input(1));
  const Value x = flatten(op.input(swapped ? 1 : 0));
  const Value other = op.has_input(1) ? flatten(op.input(swapped ? 0 : 1)) : Value();
  require(!other || other.size() == 1 || other.size() == x.size(), "cannot compare {} elements with {}", x.size(),
          other ? other.size() : 1);
  const Value chosen = true_positions(meets_condition(x, other ? Operand(other) : Operand(op.float_arg(0)), kEpsilon,
                                                      static_cast<double>(op.int_arg(0))));
  return {cast(gather(x, chosen, 0), op.input(0).dtype()), scalar_like(chosen, static_cast<double>(chosen.size()))};
}

Value onehot(const Call& op) {
  const Int depth = op.int_args().size() < 2 && op.has_input(1) ? op.input(1).read_int() : op.int_arg(1);
  require(depth > 0, "the depth must be positive, found {}", depth);
  const DType dtype = op.dtype_arg(0, DType::kFloat32);
  const auto level = [&](std::size_t which, double fallback) {
    if (op.has_input(2 + which)) return cast(op.input(2 + which), dtype);
    return scalar(op.program(), dtype, op.has_input(2) ? fallback : op.float_arg(which, fallback));
  };
  return one_hot(op.input(0), depth, op.int_arg(0, -1), level(0, 1), level(1, 0));
}

// The width that is asked for is only the least: no length is cut short.
Value sequence_mask(const Call& op) {
  const Value lengths = as_indices(op.input(0));
  const Int least = op.has_input(1) ? op.input(1).read_int() : op.int_arg(0, 0);
  const Int width = std::max<Int>({least, largest(flatten(lengths), {0}).read_int(), 0});
  const Ints codes = op.int_args(op.has_input(1) ? 0 : 1);
  const DType dtype = codes.empty() ? op.dtype_arg(0, DType::kBool) : graph::dtype_from_samediff(codes[0]);
  return cast(iota(op.program(), width) < unsqueeze(lengths, {-1}), dtype);
}

}  // namespace

void add_selection(Ops& ops) {
  ops.add("select", select);
  ops.add("Where", [](const Call& op) { return op.has_input(1) ? select(op) : true_coordinates(op.input(0)); });
  ops.add("where_np", numpy_where);
  ops.add("choose", choose);
  ops.add("onehot", onehot);
  ops.add("sequence_mask", sequence_mask);
}

}  // namespace flatrun::ops::samediff
