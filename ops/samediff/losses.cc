#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

struct LossInputs {
  explicit LossInputs(const Call& op)
      : predictions(widened(op.input(0))), labels(cast(op.input(2), predictions.dtype())) {
    require_float(predictions.type(), "the predictions");
    require(labels.shape() == predictions.shape(), "the labels {} must have the shape of the predictions {}",
            labels.shape(), predictions.shape());
  }

  Value predictions;
  Value labels;
};

Value reduce_losses(Value losses, Value weights, Int mode) {
  enum Mode : std::uint8_t { kNone, kSum, kMeanByWeight, kMeanByNonZeroWeights };
  require(mode >= kNone && mode <= kMeanByNonZeroWeights, "the reduction mode must be 0 to 3, found {}", mode);
  if (is_scalar_like(weights)) weights = reshape(weights, {});
  require(broadcasts_to(weights.shape(), losses.shape()), "the weights {} do not broadcast to the losses {}",
          weights.shape(), losses.shape());
  if (mode == kNone) return losses * weights;
  const Value loss = total(losses * weights);
  if (mode == kSum) return loss;
  const Value counted = mode == kMeanByWeight ? weights : indicator(not_equal(weights, 0), losses);
  const Value divisor = total(broadcast_to(counted, losses.shape()));
  return where(equal(divisor, 0), 0, loss / divisor);
}

// Weighs each loss, and reduces as integer argument 0 says.
Value weighted(const Call& op, Value losses, Value weights) {
  return cast(reduce_losses(losses, cast(weights, losses.dtype()), op.int_arg(0)), op.input(0).dtype());
}

Value weighted(const Call& op, Value losses) { return weighted(op, losses, op.input(1)); }

// For a column of losses, one for each example, whose weights may also come as a vector or a row.
Value weighted_rows(const Call& op, Value column) {
  const Value weights = op.input(1);
  const Int rows = column.size();
  const bool is_row = weights.shape() == Shape{rows} || weights.shape() == Shape{1, rows};
  return weighted(op, column, is_row ? reshape(weights, column.shape()) : weights);
}

Value absolute_difference_loss(const Call& op) {
  const auto [p, labels] = LossInputs(op);
  return weighted(op, abs(p - labels));
}

Value mean_sqerr_loss(const Call& op) {
  const auto [p, labels] = LossInputs(op);
  return weighted(op, square(p - labels));
}

Value huber_loss(const Call& op) {
  const auto [p, labels] = LossInputs(op);
  const double delta = op.float_arg(0);
  const Value error = abs(p - labels);
  const Value quadratic = minimum(error, delta);
  return weighted(op, square(quadratic) / 2 + delta * (error - quadratic));
}

Value hinge_loss(const Call& op) {
  const auto [logits, labels] = LossInputs(op);
  return weighted(op, relu(1 - (2 * labels - 1) * logits));
}

Value log_loss(const Call& op) {
  const auto [p, labels] = LossInputs(op);
  const double epsilon = op.float_arg(0);
  return weighted(op, -labels * log(p + epsilon) - (1 - labels) * log(1 + epsilon - p));
}

Value log_poisson_loss(const Call& op) {
  const auto [log_rates, counts] = LossInputs(op);
  return weighted(op, log_poisson(counts, log_rates, op.int_arg(1, 0) != 0));
}

Value cosine_distance_loss(const Call& op) {
  const auto [p, labels] = LossInputs(op);
  return weighted(op, 1 - sum(p * labels, {op.int_arg(1)}));
}

// Twice the mean of (d[i] - d[j])^2 over the pairs within an example, which is four times the corrected variance of d.
Value mean_pairwise_sqerr_loss(const Call& op) {
  const auto [p, labels] = LossInputs(op);
  if (p.rank() < 2) return weighted(op, full(op.program(), {p.dtype(), {1, 1}}, 0));
  return weighted_rows(op, 4 * variance(p - labels, axis_range(1, p.rank()), true));
}

Value sigmoid_cross_entropy_loss(const Call& op) {
  const auto [logits, labels] = LossInputs(op);
  const double smoothing = op.float_arg(0);
  const Value smoothed = labels * (1 - smoothing) + smoothing / 2;
  return weighted(op, relu(logits) - logits * smoothed + softplus(-abs(logits)));
}

// Keeps a defect of SameDiff's: above rank 2, smoothing divides by the extent of axis 1, not by the number of classes.
Value softmax_cross_entropy_loss(const Call& op) {
  const auto [logits, labels] = LossInputs(op);
  const double smoothing = op.float_arg(0);
  const auto classes = static_cast<double>(logits.extent(logits.rank() > 2 ? 1 : -1));
  const Value smoothed = labels * (1 - smoothing) + smoothing / classes;
  const Value losses = -sum(smoothed * log_softmax(logits, -1), {-1});
  return logits.rank() > 2 ? weighted(op, squeeze(losses, {-1})) : weighted_rows(op, with_rank(losses, 2));
}

Value l2_loss(const Call& op) { return cast(total(square(widened_float(op.input(0)))) / 2, op.input(0).dtype()); }

}  // namespace

void add_losses(Ops& ops) {
  ops.add("absolute_difference_loss", absolute_difference_loss);
  ops.add("mean_sqerr_loss", mean_sqerr_loss);
  ops.add("huber_loss", huber_loss);
  ops.add("hinge_loss", hinge_loss);
  ops.add("log_loss", log_loss);
  ops.add("log_poisson_loss", log_poisson_loss);
  ops.add("cosine_distance_loss", cosine_distance_loss);
  ops.add("mean_pairwssqerr_loss", mean_pairwise_sqerr_loss);
  ops.add("sigm_cross_entropy_loss", sigmoid_cross_entropy_loss);
  ops.add("softmax_cross_entropy_loss", softmax_cross_entropy_loss);
  ops.add("l2_loss", l2_loss);
}

}  // namespace flatrun::ops::samediff
