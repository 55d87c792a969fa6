// The steps of Barnes-Hut t-SNE and of a nearest-neighbour search.
#include <algorithm>
#include <map>
#include <utility>

#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/operands.h"

namespace flatrun::ops::samediff {
namespace {

// Inputs 0 to 2 in compressed-row form: where each row starts, then the columns and the values of the entries.
struct SparseMatrix {
  SparseMatrix(const Call& op, Int row_count) {
    Ints starts = as_indices(op.input(0)).read_ints();
    require(row_count >= 0 && row_count < std::ssize(starts),
            "the sparse matrix has {} row offsets, and needs one more than its {} rows", starts.size(), row_count);
    starts.resize(row_count + 1);
    const Int stored = std::min(op.input(1).size(), op.input(2).size());
    require(starts.front() >= 0 && std::ranges::is_sorted(starts) && starts.back() <= stored,
            "the row offsets must ascend within the {} entries", stored);
    for (Int row = 0; row < row_count; ++row) rows.insert(rows.end(), starts[row + 1] - starts[row], row);
    columns = as_indices(slice(flatten(op.input(1)), 0, starts.front(), std::ssize(rows)));
    values = slice(flatten(op.input(2)), 0, starts.front(), std::ssize(rows));
  }

  Ints rows;  // of each entry
  Value columns;
  Value values;
};

// An entry of P + P^T, as the two entries of P that add up to it. One that P lacks is past P's last.
struct Pair {
  Int column;
  Int entry;
  Int mirror;
};

// The entries of each row, in the order in which P first mentions them on or above the diagonal, or else below it.
std::vector<std::vector<Pair>> pair_up(const Ints& rows, const Ints& columns, Int size) {
  const Int count = std::ssize(rows);
  std::map<std::pair<Int, Int>, Int> entries;
  for (Int entry = 0; entry < count; ++entry) entries[{rows[entry], columns[entry]}] = entry;
  std::vector<std::vector<Pair>> paired(size);
  for (Int entry = 0; entry < count; ++entry) {
    const Int row = rows[entry];
    const Int column = columns[entry];
    require(column >= 0 && column < size, "column {} is out of range for {} rows", column, size);
    const auto found = entries.find({column, row});
    const Int mirror = found == entries.end() ? count : found->second;
    if (mirror != count && row > column) continue;
    paired[row].push_back({column, entry, mirror});
    if (row != column) paired[column].push_back({row, entry, mirror});
  }
  return paired;
}

// (P + P^T) / 2, in the same form.
Values barnes_symmetrized(const Call& op) {
  const Int size = op.int_arg(0, op.input(0).size() - 1);
  const SparseMatrix p(op, size);
  Ints starts{0};
  Ints columns;
  Ints addends;
  for (const std::vector<Pair>& row : pair_up(p.rows, p.columns.read_ints(), size)) {
    for (const Pair& pair : row) {
      columns.push_back(pair.column);
      addends.insert(addends.end(), {pair.entry, pair.mirror});
    }
    starts.push_back(std::ssize(columns));
  }
  const auto int32_row = [&](const Ints& all) { return cast(with_rank(int64s(op.program(), all), 2), DType::kInt32); };
  const Value with_zero = pad(p.values, {0}, {1}, scalar_like(p.values, 0));
  const Value pairs = gather(with_zero, reshape(int64s(op.program(), addends), {std::ssize(columns), 2}), 0);
  return {int32_row(starts), int32_row(columns), reshape(mean(pairs, {1}), {1, std::ssize(columns)})};
}

// The attraction that the entries of P exert on the points in input 3.
Value barnes_edge_forces(const Call& op) {
  const SparseMatrix p(op, op.int_arg(0));
  const Value points = widened(float_input(op, 3, 2, "the points"));
  const Value rows = int64s(op.program(), p.rows);
  const Value offsets = gather(points, rows, 0) - gather(points, p.columns, 0);
  const Value strengths = unsqueeze(cast(p.values, points.dtype()), {1}) / (1 + sum_of_squares(offsets, {1}));
  const Value forces = scatter_nd(full_like(points, 0), unsqueeze(rows, {1}), offsets * strengths, BinaryOp::kAdd);
  return cast(forces, op.input(3).dtype());
}

// A gain grows while the gradient opposes the last step, and shrinks otherwise.
Value barnes_gains(const Call& op) {
  const Value gains = op.input(0);
  require_float(gains.type(), "the gains");
  const Value gradient = shaped_input(op, 1, gains.shape(), "the gradient");
  const Value step = shaped_input(op, 2, gains.shape(), "the step");
  return maximum(where(not_equal(sign(gradient), sign(step)), gains + 0.2, gains * 0.8), 0.01);
}

// Inputs: the cell's centre and half-width, and a point. Integer argument 0 is the number of dimensions.
Value cell_contains(const Call& op) {
  const Int dimensions = op.int_arg(0);
  const auto coordinates = [&](std::size_t index) {
    const Value x = op.input(index);
    require(dimensions >= 0 && dimensions <= x.size(), "{} does not have {} coordinates", x.shape(), dimensions);
    return cast(slice(flatten(x), 0, 0, dimensions), DType::kFloat64);
  };
  const Value centre = coordinates(0);
  const Value reach = coordinates(1);
  const Value point = coordinates(2);
  return squeeze(smallest((centre - reach <= point) & (point <= centre + reach), {0}), {0});
}

// Inputs: a point, and the lowest and highest corners of a box.
Value knn_mindistance(const Call& op) {
  const Value point = flatten(widened_float(op.input(0)));
  const Value low = widened(shaped_input(op, 1, point.shape(), "the lowest corner"));
  const Value high = widened(shaped_input(op, 2, point.shape(), "the highest corner"));
  return cast(sqrt(total(square(relu(maximum(low - point, point - high))))), op.input(0).dtype());
}

}  // namespace

void add_tsne(Ops& ops) {
  ops.add("barnes_symmetrized", barnes_symmetrized);
  ops.add("barnes_edge_forces", barnes_edge_forces);
  ops.add("barnes_gains", barnes_gains);
  ops.add("cell_contains", cell_contains);
  ops.add("knn_mindistance", knn_mindistance);
}

}  // namespace flatrun::ops::samediff
