#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"

namespace flatrun::ops::samediff {
namespace {

template <Value (*kFormula)(Value)>
Value forward(const Call& op) {
  return cast(kFormula(widened_float(op.input(0))), op.input(0).dtype());
}

Value float_input(const Call& op) {
  require_float(op.input(0).type());
  return op.input(0);
}

// Inputs: x, and the gradient of a result of the same shape.
template <Value (*kFormula)(const Call&, Value x, Value g)>
Value backward(const Call& op) {
  const Value x = widened_float(op.input(0));
  return cast(kFormula(op, x, checked_gradient(op.input(1), x.type())), op.input(0).dtype());
}

template <Value (*kSlope)(Value)>
Value times(const Call& /*op*/, Value x, Value g) {
  return g * kSlope(x);
}

double cutoff(const Call& op) { return op.float_arg(0, 0); }

Value relu_gradient(const Call& op, Value x, Value g) { return where(x > cutoff(op), g, 0); }

Value relu6_gradient(const Call& op, Value x, Value g) { return where((x > cutoff(op)) & (x < 6), g, 0); }

// SameDiff rounds it to float32, whatever the dtype of the data.
double leak(const Call& op) { return static_cast<float>(op.float_arg(0, 0.01)); }

Value lrelu_gradient(const Call& op, Value x, Value g) { return where(x < 0, leak(op) * g, g); }

Value elu_gradient(const Call& op, Value x, Value g) { return where(x >= 0, g, g * op.float_arg(0, 1) * exp(x)); }

Value softmax_gradient(const Call& op, Value x, Value g) {
  const Int axis = op.int_arg(0, -1);
  const Value s = softmax(x, axis);
  return s * (g - sum(s * g, {axis}));
}

Value log_softmax_gradient(const Call& op, Value x, Value g) {
  const Int axis = op.int_arg(0, -1);
  return g - softmax(x, axis) * sum(g, {axis});
}

Value crelu(const Call& op) {
  const Value x = float_input(op);
  return concat({relu(x), relu(-x)}, -1);
}

Value crelu_bp(const Call& op) {
  const Value x = float_input(op);
  Shape doubled = x.shape();
  doubled[x.axis(-1)] *= 2;
  const Values g = split_evenly(checked_gradient(op.input(1), {x.dtype(), doubled}), -1, 2);
  return where(x > 0, g[0], where(x < 0, -g[1], 0));
}

// Input 1, shaped to broadcast over the batch and the axes that the integer arguments name.
Value prelu_slopes(const Call& op, Value x) {
  require(x.rank() >= 2, "the input must have rank 2 or more, found {}", x.shape());
  Shape shape = x.shape();
  shape[0] = 1;
  for (const Int shared : op.int_args()) {
    const Int axis = shared > 0 ? shared : shared + (x.rank() - 1);  // so the last axis is 0, not -1
    require(axis >= 1 && axis < x.rank(), "the shared axis {} is out of range for {}", shared, x.shape());
    shape[axis] = 1;
  }
  const Value slopes = op.input(1);
  require(slopes.size() == element_count(shape), "alpha must have as many elements as the shape {}, found {}", shape,
          slopes.shape());
  return reshape(cast(slopes, x.dtype()), shape);
}

Value prelu(const Call& op) {
  const Value x = widened_float(op.input(0));
  return cast(where(x < 0, prelu_slopes(op, x) * x, x), op.input(0).dtype());
}

Values prelu_bp(const Call& op) {
  const Value x = widened_float(op.input(0));
  const Value slopes = prelu_slopes(op, x);
  const Value g = checked_gradient(op.input(2), x.type());
  const Value for_slopes = unbroadcast(where(x < 0, g * x, 0), slopes);
  return like_inputs(op, {where(x < 0, slopes * g, g), for_slopes});
}

void add_identities(Ops& ops) {
  ops.add({"identity", "linear"}, [](const Call& op) { return op.input(0); });
  ops.add({"identity_bp", "LinearGrad"},
          [](const Call& op) { return checked_gradient(op.input(1), op.input(0).type()); });
  ops.add("identity_n", [](const Call& op) { return op.inputs(); });
  ops.add({"stop_gradient", "StopGradient"}, [](const Call& op) { return op.input(0); });
}

void add_rectifiers(Ops& ops) {
  using enum UnaryOp;
  ops.add("relu", [](const Call& op) { return maximum(op.input(0), cutoff(op)); });
  ops.add({"relu_bp", "ReluGrad"}, backward<relu_gradient>);
  ops.add("relu6", [](const Call& op) { return clip(op.input(0), cutoff(op), 6); });
  ops.add("relu6_bp", backward<relu6_gradient>);
  ops.add("thresholdedrelu", [](const Call& op) { return unary(kThresholdedRelu, float_input(op), cutoff(op)); });
  ops.add("thresholdedrelu_bp", backward<relu_gradient>);
  ops.add("lrelu", [](const Call& op) { return unary(kLeakyRelu, float_input(op), leak(op)); });
  ops.add("lrelu_bp", backward<lrelu_gradient>);
  ops.add("prelu", prelu);
  ops.add("prelu_bp", prelu_bp);
  ops.add("crelu", crelu);
  ops.add("crelu_bp", crelu_bp);
  ops.add("elu", [](const Call& op) { return unary(kElu, float_input(op), op.float_arg(0, 1)); });
  ops.add("elu_bp", backward<elu_gradient>);
  ops.add("selu", forward<selu>);
  ops.add("selu_bp", backward<times<selu_slope>>);
  ops.add("softplus", forward<softplus>);
  ops.add({"softplus_bp", "SoftplusGrad"}, backward<times<sigmoid>>);
}

void add_squashers(Ops& ops) {
  ops.add("sigmoid", forward<sigmoid>);
  ops.add("sigmoid_bp", backward<times<sigmoid_slope>>);
  ops.add("hardsigmoid", forward<hard_sigmoid>);
  ops.add("hardsigmoid_bp", backward<times<hard_sigmoid_slope>>);
  ops.add("tanh", forward<tanh>);
  ops.add({"tanh_bp", "TanhGrad"}, backward<times<tanh_slope>>);
  ops.add("hardtanh", forward<hard_tanh>);
  ops.add("hardtanh_bp", backward<times<hard_tanh_slope>>);
  ops.add("rationaltanh", forward<rational_tanh>);
  ops.add("rationaltanh_bp", backward<times<rational_tanh_slope>>);
  ops.add("rectifiedtanh", forward<rectified_tanh>);
  ops.add("rectifiedtanh_bp", backward<times<rectified_tanh_slope>>);
  ops.add("softsign", forward<softsign>);
  ops.add({"softsign_bp", "SoftsignGrad"}, backward<times<softsign_slope>>);
}

}  // namespace

void add_activations(Ops& ops) {
  add_identities(ops);
  add_rectifiers(ops);
  add_squashers(ops);
  ops.add("cube", [](const Call& op) { return cast(cube(widened(op.input(0))), op.input(0).dtype()); });
  ops.add("cube_bp", backward<times<cube_slope>>);
  ops.add("softmax", [](const Call& op) { return softmax(op.input(0), op.int_arg(0, -1)); });
  ops.add("softmax_bp", backward<softmax_gradient>);
  ops.add("log_softmax", [](const Call& op) { return log_softmax(op.input(0), op.int_arg(0, -1)); });
  ops.add("log_softmax_bp", backward<log_softmax_gradient>);
}

}  // namespace flatrun::ops::samediff
