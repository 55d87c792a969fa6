#include "ops/expr/indexing.h"

#include <algorithm>

#include "ops/expr/expr.h"

namespace flatrun::ops {
namespace {

// x as a list of rows, and the row that each tuple of coordinates names.
struct Rows {
  Value table;
  Value positions;
};

Rows address_rows(Value x, Value coordinates, Int batch_axes, Negatives negatives) {
  const std::span shape(x.shape());
  require(batch_axes >= 0 && batch_axes < coordinates.rank() && batch_axes + coordinates.extent(-1) <= x.rank() &&
              std::ranges::equal(shape.first(batch_axes), std::span(coordinates.shape()).first(batch_axes)),
          "indices of shape {} cannot index {}: they must share its batch axes, and end in an axis of at most one "
          "coordinate for each other axis",
          coordinates.shape(), x.shape());
  const Int end = batch_axes + coordinates.extent(-1);
  const Shape extents(shape.begin() + batch_axes, shape.begin() + end);
  Value positions = emit(LinearIndex{extents, negatives}, {as_indices(coordinates)});
  if (batch_axes > 0) {
    Shape batch(positions.rank(), 1);
    std::ranges::copy(shape.first(batch_axes), batch.begin());
    const Value stride = int64s(x.program(), {element_count(extents)});
    positions = positions + reshape(iota(x.program(), element_count(batch)) * stride, batch);
  }
  return {reshape(x, join({element_count(shape.first(end))}, {shape.begin() + end, shape.end()})), positions};
}

Value element_positions(Value x, Value indices, Int axis, Negatives negatives) {
  require(indices.rank() == x.rank(), "indices of shape {} must have the rank of {}", indices.shape(), x.shape());
  Program& program = x.program();
  const Ints strides = row_major_strides(x.shape());
  Value positions = emit(LinearIndex{{x.extent(axis)}, negatives}, {unsqueeze(as_indices(indices), {-1})}) *
                    int64s(program, {strides[x.axis(axis)]});
  for (const Int other : other_axes({x.axis(axis)}, x.rank())) {
    require(indices.extent(other) <= x.extent(other),
            "indices of shape {} exceed the input {} on an axis that is not indexed", indices.shape(), x.shape());
    const Value offsets = iota(program, indices.extent(other)) * int64s(program, {strides[other]});
    positions = positions + along_axis(offsets, other, x.rank());
  }
  return positions;
}

Value scatter_rows(const Rows& rows, Value updates, std::optional<BinaryOp> combine) {
  const Shape row(rows.table.shape().begin() + 1, rows.table.shape().end());
  const Shape expected = join(rows.positions.shape(), row);
  require(updates.shape() == expected, "the updates must have shape {}, found {}", expected, updates.shape());
  return emit(Scatter{combine.has_value(), combine.value_or(BinaryOp::kAdd)},
              {rows.table, flatten(rows.positions), reshape(updates, join({rows.positions.size()}, row))});
}

}  // namespace

Value as_indices(Value indices) {
  require(is_integer(indices.dtype()), "indices must be integers, found {}", indices.type());
  return cast(indices, DType::kInt64);
}

Value gather(Value x, Value indices, Int axis, Negatives negatives) {
  return emit(Gather{x.axis(axis), negatives}, {x, as_indices(indices)});
}

Value gather_nd(Value x, Value coordinates, Int batch_axes, Negatives negatives) {
  const Rows rows = address_rows(x, coordinates, batch_axes, negatives);
  return gather(rows.table, rows.positions, 0);
}

Value gather_elements(Value x, Value indices, Int axis, Negatives negatives) {
  return gather(flatten(x), element_positions(x, indices, axis, negatives), 0);
}

Value scatter_nd(Value x, Value coordinates, Value updates, std::optional<BinaryOp> combine, Negatives negatives) {
  return reshape(scatter_rows(address_rows(x, coordinates, 0, negatives), updates, combine), x.shape());
}

Value scatter_elements(Value x, Value indices, Value updates, Int axis, std::optional<BinaryOp> combine,
                       Negatives negatives) {
  const Rows rows{flatten(x), element_positions(x, indices, axis, negatives)};
  return reshape(scatter_rows(rows, updates, combine), x.shape());
}

Value iota(Program& program, Int count) {
  return emit(Scan{.exclusive = true}, {full(program, {DType::kInt64, {count}}, 1)});
}

}  // namespace flatrun::ops
