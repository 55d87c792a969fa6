#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// Casting y to the dtype of x, as arithmetic does, would make 1 < 1.5 false.
DType common_dtype(DType a, DType b) {
  if (a == b) return a;
  const auto fits_int64 = [](DType dtype) { return !is_float(dtype) && dtype != DType::kUInt64; };
  return fits_int64(a) && fits_int64(b) ? DType::kInt64 : DType::kFloat64;
}

template <BinaryOp kOp, bool kSwapped>
Value compare(Value x, Value y, DType dtype) {
  return binary(kOp, cast(kSwapped ? y : x, dtype), cast(kSwapped ? x : y, dtype));
}

template <BinaryOp kOp, bool kSwapped = false>
Value elementwise(const Call& op) {
  const auto [x, y] = aligned(op.input(0), op.input(1));
  return compare<kOp, kSwapped>(x, y, common_dtype(x.dtype(), y.dtype()));
}

Value first_element(Value x) {
  require(x.size() > 0, "an operand must not be empty, found {}", x.shape());
  return take(flatten(x), 0, 0);
}

// SameDiff defines equality of scalars in float64, and the other comparisons in float32.
template <BinaryOp kOp, bool kSwapped = false>
Value of_scalars(const Call& op) {
  const DType dtype = kOp == BinaryOp::kEqual ? DType::kFloat64 : DType::kFloat32;
  return compare<kOp, kSwapped>(first_element(op.input(0)), first_element(op.input(1)), dtype);
}

// Despite its name, SameDiff's op packs nothing: each element gets a byte.
Value compare_and_bitpack(const Call& op) {
  const Value above = elementwise<BinaryOp::kLess, true>(op);
  require(above.size() == op.input(0).size(), "the threshold {} does not broadcast to the input {}",
          op.input(1).shape(), op.input(0).shape());
  return reshape(cast(above, DType::kUInt8), op.input(0).shape());
}

// True unless some element stands in that relation to the one before it, in row-major order.
template <BinaryOp kOp>
Value never(const Call& op) {
  const Value x = flatten(op.input(0));
  if (x.size() < 2) return scalar(op.program(), DType::kBool, 1);
  const Value pairs = binary(kOp, slice(x, 0, 1, x.size() - 1), slice(x, 0, 0, x.size() - 1));
  return ~reshape(largest(pairs, {0}), {});
}

Value is_numeric(const Call& op) {
  const DType dtype = op.input(0).dtype();
  return scalar(op.program(), DType::kBool, is_integer(dtype) || is_float(dtype));
}

}  // namespace

void add_comparisons(Ops& ops) {
  using enum BinaryOp;
  constexpr bool kSwapped = true;
  ops.add({"equals", "equal"}, elementwise<kEqual>);
  ops.add("not_equals", elementwise<kNotEqual>);
  ops.add("less", elementwise<kLess>);
  ops.add("less_equal", elementwise<kLessEqual>);
  ops.add("greater", elementwise<kLess, kSwapped>);
  ops.add("greater_equal", elementwise<kLessEqual, kSwapped>);

  ops.add({"eq_scalar", "Equals"}, of_scalars<kEqual>);
  ops.add({"neq_scalar", "NotEquals", "notequals"}, of_scalars<kNotEqual>);
  ops.add("lt_scalar", of_scalars<kLess>);
  ops.add({"lte_scalar", "LessOrEquals", "lessorequals"}, of_scalars<kLessEqual>);
  ops.add("gt_scalar", of_scalars<kLess, kSwapped>);
  ops.add({"gte_scalar", "GreaterOrEquals", "greaterOrEquals"}, of_scalars<kLessEqual, kSwapped>);

  ops.add("is_non_decreasing", never<kLess>);
  ops.add("is_strictly_increasing", never<kLessEqual>);
  ops.add("is_numeric_tensor", is_numeric);
  ops.add("compare_and_bitpack", compare_and_bitpack);
}

}  // namespace flatrun::ops::samediff
