// The losses that have no reduction mode.
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

Value labels_for(Value logits, Value labels) {
  require(labels.shape() == logits.shape(), "the labels {} must have the shape of the logits {}", labels.shape(),
          logits.shape());
  return cast(labels, logits.dtype());
}

// Inputs: logits, labels. Integer argument 0 is the axis of the classes.
Value softmax_cross_entropy(const Call& op) {
  const Value logits = widened_float(op.input(0));
  const Int axis = op.int_arg(0, -1);
  const Value losses = -sum(labels_for(logits, op.input(1)) * log_softmax(logits, axis), {axis});
  return cast(squeeze(losses, {axis}), op.input(0).dtype());
}

Values softmax_cross_entropy_grad(const Call& op) {
  const Value logits = widened_float(op.input(0));
  const Value labels = labels_for(logits, op.input(1));
  const Int axis = op.int_arg(0, -1);
  const Value log_p = log_softmax(logits, axis);
  return {cast(exp(log_p) * sum(labels, {axis}) - labels, op.input(0).dtype()), cast(-log_p, op.input(0).dtype())};
}

// Input 0 has a class for each row of the logits in input 1.
Value class_indices(const Call& op) {
  const Value labels = op.input(0);
  const Value logits = op.input(1);
  require(join(labels.shape(), {logits.extent(-1)}) == logits.shape(),
          "the labels {} must have the shape of the logits {} without the classes", labels.shape(), logits.shape());
  return unsqueeze(labels, {-1});
}

Value sparse_cross_entropy(const Call& op) {
  return -squeeze(gather_elements(log_softmax(op.input(1), -1), class_indices(op), -1), {-1});
}

Value sparse_cross_entropy_grad(const Call& op) {
  const Value p = softmax(widened_float(op.input(1)), -1);
  const Value classes = class_indices(op);
  const Value ones = full(op.program(), {p.dtype(), classes.shape()}, 1);
  return cast(scatter_elements(p, classes, ones, -1, BinaryOp::kSubtract), op.input(1).dtype());
}

// Inputs: labels, logits, and the weight of a positive label, for all classes or for each.
Value weighted_cross_entropy(const Call& op) {
  const Value logits = widened_float(op.input(1));
  const Value labels = labels_for(logits, op.input(0));
  const Value given = cast(op.input(2), logits.dtype());
  require(given.size() == 1 || given.size() == logits.extent(-1),
          "there must be one weight, or one for each class of {}, found {}", logits.shape(), given.shape());
  const Value weight = given.size() == 1 ? reshape(given, {}) : flatten(given);
  return cast((1 - labels) * softplus(logits) + weight * labels * softplus(-logits), op.input(1).dtype());
}

Value l2_loss(const Call& op) { return cast(total(square(widened_float(op.input(0)))) / 2, op.input(0).dtype()); }

}  // namespace

void add_unreduced_losses(Ops& ops) {
  ops.add("softmax_cross_entropy_loss_with_logits", softmax_cross_entropy);
  ops.add("softmax_cross_entropy_loss_with_logits_grad", softmax_cross_entropy_grad);
  ops.add("sparse_softmax_cross_entropy_loss_with_logits", sparse_cross_entropy);
  ops.add("sparse_softmax_cross_entropy_loss_with_logits_grad", sparse_cross_entropy_grad);
  ops.add("weighted_cross_entropy_with_logits", weighted_cross_entropy);
  ops.add("l2_loss", l2_loss);
}

}  // namespace flatrun::ops::samediff
