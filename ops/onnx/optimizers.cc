// The inputs: the learning rate, the count of updates so far, the tensors to train, their gradients, then each kind of
// state for them all. The results: the trained tensors, then their new states.
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

// What one tensor is updated from.
struct Step {
  Value rate;
  Value count;
  Value x;
  Value gradient;  // with that of the penalty on x
  Values states;
};

Values adagrad(const Call& op, const Step& step) {
  const Value rate = step.rate / (1 + step.count * op.float_attr("decay_factor", 0));
  const Value squares = step.states[0] + square(step.gradient);
  return {step.x - rate * step.gradient / (sqrt(squares) + op.float_attr("epsilon", 1e-6F)), squares};
}

Values adam(const Call& op, const Step& step) {
  const double alpha = op.float_attr("alpha", 0.9F);
  const double beta = op.float_attr("beta", 0.999F);
  const Value velocity = alpha * step.states[0] + (1 - alpha) * step.gradient;
  const Value squares = beta * step.states[1] + (1 - beta) * square(step.gradient);
  const Value correction = where(step.count > 0, sqrt(1 - pow(beta, step.count)) / (1 - pow(alpha, step.count)), 1);
  const Value x = step.x - step.rate * correction * velocity / (sqrt(squares) + op.float_attr("epsilon", 1e-6F));
  return {(1 - op.float_attr("norm_coefficient_post", 0)) * x, velocity, squares};
}

Values momentum(const Call& op, const Step& step) {
  const std::string mode = op.string_attr("mode");
  require(mode == "standard" || mode == "nesterov", "the mode must be standard or nesterov, found '{}'", mode);
  const double alpha = op.float_attr("alpha");
  const Value push = where(step.count > 0, op.float_attr("beta") * step.gradient, step.gradient);
  const Value velocity = alpha * step.states[0] + push;
  return {step.x - step.rate * (mode == "standard" ? velocity : step.gradient + alpha * velocity), velocity};
}

template <Values (*kUpdate)(const Call&, const Step&), std::size_t kStates>
Values optimizer(const Call& op) {
  constexpr std::size_t kEach = 2 + kStates;
  require(op.input_count() > 2 && (op.input_count() - 2) % kEach == 0,
          "expected the rate, the count and {} inputs for each tensor, found {} inputs", kEach, op.input_count());
  require(op.input(0).size() == 1 && op.input(1).size() == 1, "the rate and the count must be single numbers");
  const std::size_t tensors = (op.input_count() - 2) / kEach;
  Values results(tensors * (1 + kStates));
  for (std::size_t tensor = 0; tensor < tensors; ++tensor) {
    const auto operand = [&](std::size_t kind) { return op.input(2 + kind * tensors + tensor); };
    const Value x = operand(0);
    require_float(x.type(), "a tensor to train");
    const auto number = [&](std::size_t index) { return cast(reshape(op.input(index), {}), x.dtype()); };
    Step step{number(0), number(1), x, operand(1) + op.float_attr("norm_coefficient", 0) * x};
    for (std::size_t kind = 2; kind < kEach; ++kind) step.states.push_back(operand(kind));
    for (std::size_t kind = 0; const Value result : kUpdate(op, step)) results[kind++ * tensors + tensor] = result;
  }
  return results;
}

}  // namespace

void add_optimizers(Ops& ops) {
  ops.add("ai.onnx.preview.training.Adagrad", optimizer<adagrad, 1>);
  ops.add("ai.onnx.preview.training.Adam", optimizer<adam, 2>);
  ops.add("ai.onnx.preview.training.Momentum", optimizer<momentum, 1>);
}

}  // namespace flatrun::ops::onnx
