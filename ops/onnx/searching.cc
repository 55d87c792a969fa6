// TopK, Unique, NonZero and Compress.
#include "ops/primitives/searching.h"

#include "ops/expr/bits.h"
#include "ops/expr/selection.h"
#include "ops/expr/widening.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

// The smallest become the largest, and NaN stays behind them all. Only integers have room for that beyond infinity,
// and the bits of floats without their sign are in the order of their magnitudes.
Value reverse_order(Value x) {
  if (!is_float(x.dtype())) return ~x;
  const DType bits = x.dtype() == DType::kFloat64 ? DType::kInt64 : DType::kInt32;
  const Value magnitudes = reinterpret(abs(widened(x)), {bits, x.shape()});
  return where(x < 0, magnitudes, -magnitudes);
}

Values top_k(const Call& op) {
  const Int axis = op.int_attr("axis", -1);
  const Value x = move_axis(op.input(0), axis, -1);
  const TopK top{op.opset() < 10 ? op.int_attr("k") : op.input(1).read_int()};
  op.ignore("sorted");  // without it, any order is right
  const bool of_largest = op.flag("largest", true);
  const Values best = op.program().emit(top, {of_largest ? x : reverse_order(x)});
  const Value values = of_largest ? best[0] : gather_elements(x, best[1], -1);
  return {move_axis(values, -1, axis), move_axis(best[1], -1, axis)};
}

// With no axis, an op works on the flattened input.
std::pair<Value, Int> input_and_axis(const Call& op) {
  if (!has_attr(op, "axis")) return {flatten(op.input(0)), 0};
  return {op.input(0), op.int_attr("axis")};
}

// The results: the distinct slices, where each first occurs, which of them each slice is, and how often each occurs.
Values unique(const Call& op) {
  const auto [x, axis] = input_and_axis(op);
  const Value rows = as_matrix(move_axis(x, axis, 0), 1);
  const Value positions = iota(op.program(), rows.extent(0));
  const Value originals = first_equal_rows(rows);
  Value firsts = true_positions(equal(originals, positions));
  if (op.flag("sorted", true)) firsts = gather(firsts, ascending_rows(gather(rows, firsts, 0)), 0);
  const Value groups = gather(scatter_elements(positions, firsts, iota(op.program(), firsts.size()), 0), originals, 0);
  return {gather(x, firsts, axis), firsts, groups, tally(groups, scalar_like(groups, 1), firsts.size())};
}

Value compress(const Call& op) {
  const auto [x, axis] = input_and_axis(op);
  require(op.input(1).rank() == 1, "the condition must be a vector, found {}", op.input(1).shape());
  return gather(x, true_positions(op.input(1)), axis);
}

}  // namespace

void add_searching(Ops& ops) {
  ops.add("TopK", top_k);
  ops.add("Unique", unique);
  ops.add("NonZero", [](const Call& op) { return transposed(true_coordinates(op.input(0))); });
  ops.add("Compress", compress);
}

}  // namespace flatrun::ops::onnx
