#include <limits>

#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

using enum UnaryOp;

Value clip_op(const Call& op) {
  Value x = op.input(0);
  if (op.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return clip(x, op.float_attr("min", -kLargest), op.float_attr("max", kLargest));
  }
  if (op.has_input(1)) x = maximum(x, reshape(op.input(1), {}));
  if (op.has_input(2)) x = minimum(x, reshape(op.input(2), {}));
  return x;
}

Value gelu(const Call& op, Value x) {
  const std::string form = op.string_attr("approximate", "none");
  require_supported(form == "none" || form == "tanh", "approximate must be none or tanh, found '{}'", form);
  return unary(form == "tanh" ? kGeluTanh : kGelu, x);
}

Value selu(const Call& op) {
  return unary(kElu, op.input(0), op.float_attr("alpha", 1.6732632F)) * op.float_attr("gamma", 1.050701F);
}

Value celu(const Call& op) {
  const double alpha = op.float_attr("alpha", 1);
  return relu(op.input(0)) + minimum(0, alpha * unary(kExpm1, op.input(0) / alpha));
}

Value swish(const Call& op, Value x) {
  const double alpha = op.float_attr("alpha", 1);
  return alpha == 1 ? unary(kSilu, x) : x * sigmoid(alpha * x);
}

template <Value (*kActivation)(const Call&, Value)>
Value gated(const Call& op) {
  const Value gate = op.input(0);
  require_float(gate.type());
  require_type(op.input(1).type(), gate.type(), "B");
  return kActivation(op, gate) * op.input(1);
}

Value prelu(const Call& op) {
  const Value x = op.input(0);
  const Value slope = op.input(1);
  require(broadcasts_to(slope.shape(), x.shape()), "the slope {} does not broadcast to {}", slope.shape(), x.shape());
  return where(x < 0, x * slope, x);
}

Value shrink(const Call& op) {
  const Value x = cast(op.input(0), DType::kFloat64);
  const double threshold = op.float_attr("lambd", 0.5);
  const double bias = op.float_attr("bias", 0);
  return cast(where(x < -threshold, x + bias, where(x > threshold, x - bias, 0)), op.input(0).dtype());
}

// Before opset 13 these work on all the axes from `axis` on, as one.
template <Value (*kFunction)(Value, Int)>
Value along_classes(const Call& op) {
  const Value x = op.input(0);
  if (op.opset() >= 13) return kFunction(x, op.int_attr("axis", -1));
  const Int axis = x.axis(op.int_attr("axis", 1));
  return axis == x.rank() - 1 ? kFunction(x, axis) : reshape(kFunction(as_matrix(x, axis), 1), x.shape());
}

Value hardmax(Value x, Int axis) {
  if (x.extent(axis) == 0) return x;
  const Value positions = along_axis(iota(x.program(), x.extent(axis)), axis, x.rank());
  return cast(equal(emit(ArgExtreme{x.axis(axis)}, {x}), positions), x.dtype());
}

}  // namespace

void add_activations(Ops& ops) {
  ops.add("Relu", [](const Call& op) { return relu(op.input(0)); });
  ops.add("Sigmoid", [](const Call& op) { return sigmoid(op.input(0)); });
  ops.add("Tanh", [](const Call& op) { return tanh(op.input(0)); });
  ops.add("Softplus", [](const Call& op) { return softplus(op.input(0)); });
  ops.add("Softsign", [](const Call& op) { return unary(kSoftsign, op.input(0)); });
  ops.add("Mish", [](const Call& op) { return op.input(0) * tanh(softplus(op.input(0))); });
  ops.add("Elu", [](const Call& op) { return unary(kElu, op.input(0), op.float_attr("alpha", 1)); });
  ops.add("LeakyRelu", [](const Call& op) { return unary(kLeakyRelu, op.input(0), op.float_attr("alpha", 0.01F)); });
  ops.add("ThresholdedRelu",
          [](const Call& op) { return unary(kThresholdedRelu, op.input(0), op.float_attr("alpha", 1)); });
  ops.add("HardSigmoid", [](const Call& op) {
    return unary(kHardSigmoid, op.input(0), op.float_attr("alpha", 0.2F), op.float_attr("beta", 0.5));
  });
  ops.add("HardSwish", [](const Call& op) { return unary(kHardSwish, op.input(0), 1.0 / 6, 0.5); });
  ops.add("Celu", celu);
  ops.add("Clip", clip_op);
  ops.add("Gelu", [](const Call& op) { return gelu(op, op.input(0)); });
  ops.add("GeGLU", gated<gelu>);
  ops.add("PRelu", prelu);
  ops.add("Selu", selu);
  ops.add("Shrink", shrink);
  ops.add("Swish", [](const Call& op) { return swish(op, op.input(0)); });
  ops.add("SwiGLU", gated<swish>);
  ops.add("Softmax", along_classes<softmax>);
  ops.add("LogSoftmax", along_classes<log_softmax>);
  ops.add("Hardmax", along_classes<hardmax>);
}

}  // namespace flatrun::ops::onnx
