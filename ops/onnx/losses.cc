#include "ops/expr/widening.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

// Input 0, [batch, classes, ...]. A sum over the batch would overflow 16 bits.
Value widened_scores(const Call& op) {
  const Value x = op.input(0);
  require_float(x.type(), "the scores");
  return at_least_float32(x);
}

// Input 1 has the labels, and an optional input 2 a weight for each class.
Value likelihood_loss(const Call& op, Value log_probabilities) {
  const Int classes = log_probabilities.extent(1);
  const Shape shape = pick(log_probabilities.shape(), other_axes({1}, log_probabilities.rank()));
  Value labels = as_indices(op.input(1));
  require(labels.shape() == shape, "the labels must have shape {}, found {}", shape, labels.shape());
  Value counts = full(op.program(), {DType::kBool, shape}, 1);
  if (has_attr(op, "ignore_index")) {
    counts = not_equal(labels, int64s(op.program(), {op.int_attr("ignore_index")}));
    labels = where(counts, labels, 0);
  }

  Value weights = cast(counts, log_probabilities.dtype());
  if (op.has_input(2)) {
    const Value of_classes = cast(op.input(2), weights.dtype());
    require(of_classes.shape() == Shape{classes}, "each of {} classes needs a weight, found {}", classes,
            of_classes.shape());
    weights = where(counts, gather(of_classes, labels, 0), 0);
  }
  const Value picked = squeeze(gather_elements(log_probabilities, unsqueeze(labels, {1}), 1), {1});
  const Value losses = where(counts, -picked * weights, 0);

  const std::string reduction = op.string_attr("reduction", "mean");
  if (reduction == "none") return losses;
  if (reduction == "sum") return total(losses);
  require(reduction == "mean", "the reduction must be none, sum or mean, found '{}'", reduction);
  return total(losses) / total(weights);
}

Value negative_log_likelihood_loss(const Call& op) {
  return cast(likelihood_loss(op, widened_scores(op)), op.input(0).dtype());
}

Values softmax_cross_entropy_loss(const Call& op) {
  const Value log_probabilities = log_softmax(widened_scores(op), 1);
  const DType dtype = op.input(0).dtype();
  return {cast(likelihood_loss(op, log_probabilities), dtype), cast(log_probabilities, dtype)};
}

}  // namespace

void add_losses(Ops& ops) {
  ops.add("NegativeLogLikelihoodLoss", negative_log_likelihood_loss);
  ops.add("SoftmaxCrossEntropyLoss", softmax_cross_entropy_loss);
}

}  // namespace flatrun::ops::onnx
