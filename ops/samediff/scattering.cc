// Scatter, partition and stitch. Indices are always checked, and repeated ones apply in order.
#include <algorithm>
#include <array>
#include <map>

#include "ops/samediff/call.h"
#include "ops/samediff/groups.h"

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

Value scatter_at_coordinates(const Call& op, std::optional<BinaryOp> combine) {
  return scatter_nd(op.input(0), op.input(1), cast(op.input(2), op.input(0).dtype()), combine);
}

// Inputs: the coordinates, the updates, the shape.
Value scatter_into_zeros(const Call& op) {
  const Value zeros = full(op.program(), {op.input(1).dtype(), op.input(2).read_ints()}, 0);
  return scatter_nd(zeros, op.input(0), op.input(1), zeros.dtype() == DType::kBool ? BinaryOp::kOr : BinaryOp::kAdd);
}

// The places in `indices`, dealt into rounds such that none has an index twice, and each index keeps its order.
std::vector<Ints> rounds_without_repeats(const Ints& indices) {
  std::vector<Ints> rounds;
  std::map<Int, std::size_t> repeats;
  for (Int place = 0; const Int index : indices) {
    const std::size_t round = repeats[index]++;
    (round < rounds.size() ? rounds[round] : rounds.emplace_back()).push_back(place++);
  }
  return rounds;
}

Value update_rows(Value rows, const Ints& indices, Value updates, Int mode) {
  using enum BinaryOp;
  constexpr std::array kForward{kAdd, kSubtract, kMultiply, kDivide};
  enum Mode : std::uint8_t { kReversedSubtract = 4, kReversedDivide, kReplace };
  require(mode >= 0 && mode <= kReplace, "the mode must be 0 to 6, found {}", mode);
  Program& program = rows.program();
  if (mode < kReversedSubtract) return scatter_rows(rows, int64s(program, indices), updates, kForward[mode]);
  if (mode == kReplace) return scatter_rows(rows, int64s(program, indices), updates);
  for (const Ints& round : rounds_without_repeats(indices)) {
    const Value targets = int64s(program, pick(indices, round));
    const Value combined = binary(mode == kReversedSubtract ? kSubtract : kDivide,
                                  gather(updates, int64s(program, round), 0), gather(rows, targets, 0));
    rows = scatter_rows(rows, targets, combined);
  }
  return rows;
}

// The integer arguments: the mode, a count and that many axes that each sub-array spans, another count and the indices.
Value scatter_update(const Call& op) {
  const Value x = op.input(0);
  require(op.int_arg(1) >= 0 && op.int_arg(1) <= x.rank(), "a sub-array of {} cannot span {} axes", x.shape(),
          op.int_arg(1));
  const Ints spanned = normalize_axes(op.int_args(2, op.int_arg(1)), x.rank());
  const Ints indices = op.int_args(3 + op.int_arg(1));
  const Value given = cast(op.input(1), x.dtype());
  const Value updates = slice(Groups(given, spanned).rows_of(given), 0, 0, std::ssize(indices));
  require(updates.extent(1) == reduced_count(x, spanned),
          "the sub-arrays of the updates {} must have as many elements as those of {}", op.input(1).shape(), x.shape());
  const Groups groups(x, spanned);
  return groups.restored(update_rows(groups.rows_of(x), indices, updates, op.int_arg(0)));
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
  ops.add({"scatter_update", "scatterupdate"}, scatter_update);
  ops.add("scatter_nd", scatter_into_zeros);
  ops.add("scatter_nd_add", [](const Call& op) { return scatter_at_coordinates(op, BinaryOp::kAdd); });
  ops.add("scatter_nd_sub", [](const Call& op) { return scatter_at_coordinates(op, BinaryOp::kSubtract); });
  ops.add("scatter_nd_update", [](const Call& op) { return scatter_at_coordinates(op, std::nullopt); });
  ops.add("dynamic_partition", dynamic_partition);
  ops.add("dynamic_partition_bp", dynamic_partition_bp);
  ops.add("dynamic_stitch", dynamic_stitch);
}

}  // namespace flatrun::ops::samediff
