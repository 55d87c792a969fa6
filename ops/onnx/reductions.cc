#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

template <Value (*kReduce)(Value, const Ints&)>
Value reduction(const Call& op) {
  const Value x = op.input(0);
  Ints axes = op.ints_input_or_attr(1, "axes").value_or(Ints{});
  if (!op.flag("noop_with_empty_axes") && axes.empty()) axes = all_axes(x);
  const Value reduced = kReduce(x, axes);
  return op.flag("keepdims", true) ? reduced : squeeze(reduced, axes);
}

Value log_sum(Value x, const Ints& axes) { return log(sum(x, axes)); }

template <bool kLargest>
Value arg_extreme(const Call& op) {
  const Int axis = op.input(0).axis(op.int_attr("axis", 0));
  const Value positions = emit(ArgExtreme{axis, kLargest, op.flag("select_last_index")}, {op.input(0)});
  return op.flag("keepdims", true) ? positions : squeeze(positions, {axis});
}

template <ReduceOp kOp>
Value running(const Call& op) {
  const Value x = op.input(0);
  return emit(Scan{kOp, x.axis(op.input(1).read_int()), op.flag("exclusive"), op.flag("reverse")}, {x});
}

// Each round doubles how far back the sums reach. No one shift would suit every prefix.
Value running_log_sum_exp(const Call& op) {
  const Value x = op.input(0);
  require_float(x.type());
  const Int axis = x.axis(op.int_attr("axis", 0));
  if (x.size() == 0) return x;
  const Int length = x.extent(axis);
  Value y = x;
  for (Int reach = 1; reach < length; reach *= 2) {
    const Value pairs = stack({slice(y, axis, 0, length - reach), slice(y, axis, reach, length - reach)}, 0);
    y = concat({slice(y, axis, 0, reach), squeeze(log_sum_exp(pairs, {0}), {0})}, axis);
  }
  return y;
}

}  // namespace

void add_reductions(Ops& ops) {
  ops.add("ReduceSum", reduction<sum>);
  ops.add("ReduceMean", reduction<mean>);
  ops.add("ReduceProd", reduction<product>);
  ops.add("ReduceMax", reduction<largest>);
  ops.add("ReduceMin", reduction<smallest>);
  ops.add("ReduceL1", reduction<norm1>);
  ops.add("ReduceL2", reduction<norm2>);
  ops.add("ReduceSumSquare", reduction<sum_of_squares>);
  ops.add("ReduceLogSum", reduction<log_sum>);
  ops.add("ReduceLogSumExp", reduction<log_sum_exp>);
  ops.add("ArgMax", arg_extreme<true>);
  ops.add("ArgMin", arg_extreme<false>);
  ops.add("CumSum", running<ReduceOp::kSum>);
  ops.add("CumProd", running<ReduceOp::kProduct>);
  ops.add("LogCumSumExp", running_log_sum_exp);
}

}  // namespace flatrun::ops::onnx
