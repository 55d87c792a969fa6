#include "ops/primitives/linear_algebra.h"

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

// Each row times each of the matrices that its indices choose.
Value grouped_matmul(const Call& op) {
  const Value x = op.input(0);
  const Value indices = as_indices(op.input(2));
  require(x.rank() == 2 && op.input(1).rank() == 3 && indices.rank() == 2 && indices.extent(0) == x.extent(0),
          "expected a matrix, weights of rank 3, and a row of indices for each row of the matrix, found {}, {} and {}",
          x.shape(), op.input(1).shape(), indices.shape());
  const bool is_transposed = op.flag("transB");
  const auto times = [&](Value rows, Value matrices) {
    return matmul(rows, is_transposed ? transposed(matrices) : matrices);
  };
  const Value weights = op.input(1);
  Value y;
  // Copying the chosen matrices pays only while they are few. Otherwise all products are made, and some are kept.
  if (indices.size() < weights.extent(0)) {
    y = squeeze(times(unsqueeze(x, {1, 2}), gather(weights, indices, 0)), {2});
  } else {
    y = gather_nd(move_axis(times(x, weights), 0, 1), unsqueeze(indices, {2}), 1);
  }
  if (!op.has_input(3)) return y;
  require_type(op.input(3).type(), {y.dtype(), {weights.extent(0), y.extent(2)}}, "the bias");
  return y + gather(op.input(3), indices, 0);
}

}  // namespace

void add_linear_algebra(Ops& ops) {
  ops.add("Det", [](const Call& op) { return emit(Determinant{}, {op.input(0)}); });
  ops.add("GroupedMatMul", grouped_matmul);
}

}  // namespace flatrun::ops::onnx
