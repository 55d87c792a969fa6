// Gather and embedding lookup. Indices are always checked, and a negative one is an error.
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// Without an input, the indices follow the axis in the integer arguments, where a single one is a scalar.
Value gather_indices(const Call& op) {
  if (op.has_input(1)) return op.input(1);
  const Value indices = int64s(op.program(), op.int_args(1));
  require(indices.size() > 0, "the indices are missing: give a second input, or integer arguments after the axis");
  return indices.size() == 1 ? reshape(indices, {}) : indices;
}

Value gather_op(const Call& op) {
  return gather(op.input(0), gather_indices(op), op.has_input(2) ? op.input(2).read_int() : op.int_arg(0, 0));
}

// With several tables, each index picks a whole one.
Value embedding_lookup(const Call& op) {
  if (op.input_count() <= 2) return gather(op.input(0), op.input(1), 0);
  Values tables(op.inputs().begin(), op.inputs().end() - 1);
  for (Value& table : tables) table = cast(table, op.input(0).dtype());
  return gather(stack(tables, 0), flatten(op.inputs().back()), 0);
}

}  // namespace

void add_gathering(Ops& ops) {
  ops.add("gather", gather_op);
  ops.add("gather_nd", [](const Call& op) { return gather_nd(op.input(0), op.input(1)); });
  ops.add("embedding_lookup", embedding_lookup);
}

}  // namespace flatrun::ops::samediff
