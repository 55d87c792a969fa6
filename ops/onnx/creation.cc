#include "graph/onnx/codes.h"
#include "ops/expr/selection.h"
#include "ops/expr/step_count.h"
#include "ops/expr/strings.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

Value constant(const Call& op) {
  Program& program = op.program();
  if (op.attribute("value_int") != nullptr) return reshape(int64s(program, {op.int_attr("value_int")}), {});
  if (op.attribute("value_ints") != nullptr) return int64s(program, op.ints_attr("value_ints"));
  if (op.attribute("value_float") != nullptr) return scalar(program, DType::kFloat32, op.float_attr("value_float"));
  if (const graph::Attribute* list = op.attribute("value_floats")) {
    require(list->ints.empty() && list->strings.empty(), "the attribute 'value_floats' has the wrong type");
    return program.constant(Tensor::of({std::ssize(list->floats)}, list->floats).to(DType::kFloat32));
  }
  if (op.attribute("value_string") != nullptr) return string_constant(program, {}, {op.string_attr("value_string")});
  if (const graph::Attribute* list = op.attribute("value_strings")) {
    require(list->ints.empty() && list->floats.empty(), "the attribute 'value_strings' has the wrong type");
    return string_constant(program, {std::ssize(list->strings)}, list->strings);
  }
  return op.tensor_attr("value");
}

Value constant_of_shape(const Call& op) {
  const bool given = op.attribute("value") != nullptr;
  const Value value = given ? reshape(op.tensor_attr("value"), {}) : scalar(op.program(), DType::kFloat32, 0);
  return broadcast_to(value, op.input(0).read_ints());
}

Value shape_of(const Call& op) {
  const Value x = op.input(0);
  const Range axes = clamped_range(x.rank(), op.int_attr("start", 0), op.int_attr("end", x.rank()), 1);
  return int64s(op.program(), pick(x.shape(), axis_range(axes.start, axes.start + axes.count)));
}

Value range(const Call& op) {
  const Value start = op.input(0);
  const Value limit = op.input(1);
  const Value step = op.input(2);
  op.ignore("stash_type");  // the values are computed in float64
  require(step.read_float() != 0, "the step must not be 0");
  const double count = is_float(start.dtype()) ? step_count(start.read_float(), limit.read_float(), step.read_float())
                                               : step_count(start.read_int(), limit.read_int(), step.read_int());
  require(count < 0x1p53, "a range of {} values is too long", count);
  return progression(start, step, static_cast<Int>(count));
}

// For each cell of a matrix, how far above the main diagonal it is.
Value diagonal_offsets(Value x) {
  return iota(x.program(), x.extent(-1)) - unsqueeze(iota(x.program(), x.extent(-2)), {1});
}

Value eye_like(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 2, "expected a matrix, found {}", x.shape());
  const DType dtype = op.attribute("dtype") != nullptr ? graph::dtype_from_onnx(op.int_attr("dtype")) : x.dtype();
  return cast(equal(diagonal_offsets(x), op.int_attr("k", 0)), dtype);
}

Value triangle(const Call& op) {
  const Value x = op.input(0);
  const Operand k = op.has_input(1) ? Operand(reshape(op.input(1), {})) : Operand(0);
  return where(op.flag("upper", true) ? diagonal_offsets(x) >= k : diagonal_offsets(x) <= k, x, 0);
}

Value one_hot_op(const Call& op) {
  const Int depth = op.input(1).read_int();
  Value indices = cast(op.input(0), DType::kInt64);
  if (op.opset() >= 11) indices = where(indices < 0, indices + depth, indices);
  const Values off_and_on = split(flatten(op.input(2)), 0, {1, 1});
  return one_hot(indices, depth, op.int_attr("axis", -1), off_and_on[1], off_and_on[0]);
}

}  // namespace

void add_creation(Ops& ops) {
  ops.add("Constant", constant);
  ops.add("ConstantOfShape", constant_of_shape);
  ops.add("Shape", shape_of);
  ops.add("Size", [](const Call& op) { return reshape(int64s(op.program(), {op.input(0).size()}), {}); });
  ops.add("Range", range);
  ops.add("EyeLike", eye_like);
  ops.add("Trilu", triangle);
  ops.add("OneHot", one_hot_op);
}

}  // namespace flatrun::ops::onnx
