// Ops that join tensors along an axis, and ops that cut one up.
#include <algorithm>

#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

struct ConcatInputs {
  // Bool argument 0 says that the last input is the axis.
  explicit ConcatInputs(const Call& op) : parts(op.inputs()) {
    const bool axis_is_input = op.bool_arg(0, false);
    axis = axis_is_input ? parts.back().read_int() : op.int_arg(0);
    if (axis_is_input) parts.pop_back();
  }

  Values parts;
  Int axis = 0;
};

// A scalar counts as [1], and the dtype of an empty part does not matter.
Value concat_parts(Values parts, Int axis) {
  for (Value& part : parts) {
    if (part.rank() == 0) part = flatten(part);
    if (part.size() == 0) part = cast(part, parts[0].dtype());
  }
  return concat(parts, axis);
}

Value concat_op(const Call& op) {
  const auto [parts, axis] = ConcatInputs(op);
  return concat_parts(parts, axis);
}

Values concat_bp(const Call& op) {
  auto [parts, axis] = ConcatInputs(op);
  require(parts.size() >= 2, "expected the parts and then the gradient, found {} tensors", parts.size());
  const Value given = parts.back();
  parts.pop_back();
  const Value gradient = checked_gradient(given, concat_parts(parts, axis).type());
  Int start = 0;
  for (Value& part : parts) {
    const Int count = part.rank() == 0 ? 1 : part.extent(axis);
    part = reshape(slice(gradient, axis, start, count), part.shape());
    start += count;
  }
  return parts;
}

Value stack_inputs(const Call& op, Int axis) {
  Values parts = op.inputs();
  for (Value& part : parts) part = cast(part, op.input(0).dtype());
  return stack(parts, axis);
}

// Integer argument 0 is 'c' to read each input by rows, and anything else to read it by columns.
Value flatten_inputs(const Call& op) {
  Values parts;
  for (const Value x : op.inputs()) {
    Ints order = all_axes(x);
    if (op.int_arg(0) != 'c') std::ranges::reverse(order);
    parts.push_back(flatten(transpose(x, order)));
  }
  return concat_parts(parts, 0);
}

Values unstack(Value x, Int axis) {
  if (x.extent(axis) == 0) return {};
  Values parts = split_evenly(x, axis, x.extent(axis));
  for (Value& part : parts) part = squeeze(part, {axis});
  return parts;
}

// The integer arguments are the axes that each piece keeps.
Values tear(const Call& op) {
  const Value x = op.input(0);
  const Ints kept = normalize_axes(op.int_args(), x.rank());
  const Ints torn = other_axes(kept, x.rank());
  return unstack(reshape(transpose(x, join(torn, kept)), join({reduced_count(x, torn)}, pick(x.shape(), kept))), 0);
}

// An axis input may come before or after x.
Values split_op(const Call& op) {
  const bool axis_first = op.has_input(1) && is_scalar_like(op.input(0));
  const bool axis_is_input = op.has_input(1) && op.int_args().size() < 2;
  const Int axis = axis_is_input ? op.input(axis_first ? 0 : 1).read_int() : op.int_arg(1, 0);
  return split_evenly(op.input(axis_first ? 1 : 0), axis, op.int_arg(0));
}

// One size may be -1, and takes the rest.
Values split_v(const Call& op) {
  const Value x = op.input(0);
  const Int axis = op.has_input(2) && op.int_args().empty() ? op.input(2).read_int() : op.int_arg(0, 0);
  Ints sizes = op.input(1).read_ints();
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    Int others = 1;  // makes up for the -1
    for (const Int size : sizes) others = checked_add(others, size);
    if (others >= 0 && others <= x.extent(axis)) *rest = x.extent(axis) - others;
  }
  return split(x, axis, sizes);
}

}  // namespace

void add_joining(Ops& ops) {
  ops.add({"concat", "ParallelConcat", "concat_v2", "concatv2"}, concat_op);
  ops.add("concat_bp", concat_bp);
  ops.add({"stack", "pack", "Pack"}, [](const Call& op) { return stack_inputs(op, op.int_arg(0, 0)); });
  ops.add("parallel_stack", [](const Call& op) { return stack_inputs(op, 0); });
  ops.add("flatten", flatten_inputs);
  ops.add({"unstack", "unpack"}, [](const Call& op) { return unstack(op.input(0), op.int_arg(0, 0)); });
  ops.add("tear", tear);
  ops.add("split", split_op);
  ops.add("split_v", split_v);
}

}  // namespace flatrun::ops::samediff
