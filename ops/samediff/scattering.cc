// Ops that write at positions given by data. Indices are always checked, and repeated ones apply in order.
#include <algorithm>

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// x, whose shape starts with that of the indices, as a list with one row for each index.
Value rows_for(Value indices, Value x) {
  require(indices.rank() <= x.rank() && std::ranges::equal(indices.shape(), std::span(x.shape()).first(indices.rank())),
          "the shape {} must start with that of its indices {}", x.shape(), indices.shape());
  return reshape(x, join({indices.size()}, pick(x.shape(), axis_range(indices.rank(), x.rank()))));
}

Value scatter_rows(Value x, Value indices, Value rows, std::optional<BinaryOp> combine = std::nullopt) {
  return scatter_nd(x, reshape(indices, {indices.size(), 1}), cast(rows, x.dtype()), combine);
}

Value scatter(const Call& op, std::optional<BinaryOp> combine) {
  const Value x = op.input(0);
  const Value indices = op.input(1);
  const Value updates = op.input(2);
  if (indices.size() == 0) return x;
  const bool is_list = updates.rank() == x.rank() && x.rank() > 0 && updates.extent(0) == indices.size();
  return scatter_rows(x, indices, is_list ? updates : rows_for(indices, updates), combine);
}

template <BinaryOp kCombine>
Value scatter_with(const Call& op) {
  return scatter(op, kCombine);
}

Value scatter_nd_update(const Call& op) {
  return scatter_nd(op.input(0), op.input(1), cast(op.input(2), op.input(0).dtype()));
}

// For each partition, the positions that input 1 gives to it. A position with a number out of range goes to none.
Values partition_members(const Call& op) {
  constexpr Int kMostPartitions = 1 << 16;
  const Int count = op.int_arg(0);
  require(count > 0 && count <= kMostPartitions, "there must be 1 to {} partitions, found {}", kMostPartitions, count);
  std::vector<Ints> members(count);
  for (Int position = 0; const Int partition : op.input(1).read_ints()) {
    if (partition >= 0 && partition < count) members[partition].push_back(position);
    ++position;
  }
  Values lists;
  for (const Ints& positions : members) lists.push_back(int64s(op.program(), positions));
  return lists;
}

Values dynamic_partition(const Call& op) {
  const Value rows = rows_for(op.input(1), op.input(0));
  Values parts;
  for (const Value members : partition_members(op)) parts.push_back(gather(rows, members, 0));
  return parts;
}

Values dynamic_partition_bp(const Call& op) {
  const Value x = op.input(0);
  Value rows = full_like(rows_for(op.input(1), x), 0);
  for (std::size_t input = 2; const Value members : partition_members(op)) {
    const Value gradient = op.input(input++);
    if (members.size() > 0) rows = scatter_rows(rows, members, gradient);
  }
  return {reshape(rows, x.shape()), op.input(1)};
}

// Inputs: n lists of indices, then the n tensors that they place. Rows that no index names are 0.
Value dynamic_stitch(const Call& op) {
  const std::size_t count = op.inputs().size() / 2;
  require(op.input_count() == 2 * count, "expected as many tensors as lists of indices, found {} inputs",
          op.input_count());
  Values indices;
  Values rows;
  for (std::size_t i = 0; i < count; ++i) {
    if (op.input(i).size() == 0) continue;  // its tensor may have no shape at all
    indices.push_back(as_indices(flatten(op.input(i))));
    rows.push_back(cast(rows_for(op.input(i), op.input(count + i)), op.input(count).dtype()));
  }
  if (rows.empty()) return rows_for(op.input(0), op.input(count));
  const Value all_indices = concat(indices, 0);
  TensorType result = rows[0].type();
  result.shape[0] = checked_add(std::max<Int>(largest(all_indices, {0}).read_int(), 0), 1);
  return scatter_rows(full(op.program(), result, 0), all_indices, concat(rows, 0));
}

}  // namespace

void add_scattering(Ops& ops) {
  ops.add({"scatter_add", "ScatterAdd"}, scatter_with<BinaryOp::kAdd>);
  ops.add({"scatter_sub", "ScatterSub"}, scatter_with<BinaryOp::kSubtract>);
  ops.add({"scatter_mul", "ScatterMul"}, scatter_with<BinaryOp::kMultiply>);
  ops.add({"scatter_div", "ScatterDiv"}, scatter_with<BinaryOp::kDivide>);
  ops.add({"scatter_max", "ScatterMax"}, scatter_with<BinaryOp::kMaximum>);
  ops.add({"scatter_min", "ScatterMin"}, scatter_with<BinaryOp::kMinimum>);
  ops.add({"scatter_upd", "ScatterUpdate"}, [](const Call& op) { return scatter(op, std::nullopt); });
  ops.add("scatter_nd_update", scatter_nd_update);
  ops.add("dynamic_partition", dynamic_partition);
  ops.add("dynamic_partition_bp", dynamic_partition_bp);
  ops.add("dynamic_stitch", dynamic_stitch);
}

}  // namespace flatrun::ops::samediff
