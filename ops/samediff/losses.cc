// Weighted losses. Inputs: predictions, weights, labels. Each is defined once, with its derivatives, for its op and for
// the `_grad` op; what either does not use is pruned.
#include "ops/samediff/broadcasting.h"
#include "ops/samediff/call.h"
#include "ops/samediff/formulas.h"

namespace flatrun::ops::samediff {
namespace {

// Before weighting. The derivatives are shaped like the predictions.
struct Loss {
  Value values;
  Value by_predictions;
  Value by_labels;
  bool is_column = false;  // of one value for each example, whose weights may also come as a vector or a row
};

using Formula = Loss (*)(const Call& op, Value predictions, Value labels);

// A loss, weighted as integer argument 0 says.
class WeightedLoss {
 public:
  WeightedLoss(const Call& op, Formula formula) : op_(op) {
    require(mode_ >= kNone && mode_ <= kMeanByNonZeroWeights, "the reduction mode must be 0 to 3, found {}", mode_);
    require_float(op.input(0).type(), "the predictions");
    const Value predictions = widened(op.input(0));
    const Value labels = cast(op.input(2), predictions.dtype());
    require(labels.shape() == predictions.shape(), "the labels {} must have the shape of the predictions {}",
            labels.shape(), predictions.shape());
    loss_ = formula(op, predictions, labels);
    weights_ = aligned_weights(cast(op.input(1), predictions.dtype()));
  }

  Value result() const { return cast(mode_ == kNone ? loss_.values * weights_ : reduced(), op_.input(0).dtype()); }

  // Without a reduction, these are the gradients of the sum.
  Values gradients() const {
    Value scale = divided(weights_);
    if (loss_.values.rank() < loss_.by_predictions.rank()) scale = unsqueeze(scale, {-1});
    const Value by_weights = divided(mode_ == kMeanByWeight ? loss_.values - reduced() : loss_.values);
    const bool weight_cancels = mode_ == kMeanByWeight && weights_.size() == 1;
    Values results{scale * loss_.by_predictions,
                   weight_cancels ? full_like(weights_, 0) : unbroadcast(by_weights, weights_),
                   scale * loss_.by_labels};
    for (std::size_t input = 0; Value& result : results) {
      result = cast(reshape(result, op_.input(input++).shape()), op_.input(0).dtype());
    }
    return results;
  }

 private:
  enum Mode : std::uint8_t { kNone, kSum, kMeanByWeight, kMeanByNonZeroWeights };

  Value aligned_weights(Value weights) const {
    const Shape& shape = loss_.values.shape();
    const Int rows = loss_.values.size();
    if (loss_.is_column && (weights.shape() == Shape{rows} || weights.shape() == Shape{1, rows})) {
      return reshape(weights, shape);
    }
    if (is_scalar_like(weights)) return reshape(weights, {});
    require(broadcasts_to(weights.shape(), shape), "the weights {} do not broadcast to the losses {}", weights.shape(),
            shape);
    return weights;
  }

  // By what makes the sum a mean. Dividing by 0 gives 0.
  Value divided(Value x) const {
    if (mode_ == kNone || mode_ == kSum) return x;
    const Value counted = mode_ == kMeanByWeight ? weights_ : indicator(not_equal(weights_, 0), weights_);
    return divide_or_zero(x, total(broadcast_to(counted, loss_.values.shape())));
  }

  Value reduced() const { return divided(total(loss_.values * weights_)); }

  const Call& op_;
  Int mode_ = op_.int_arg(0);
  Loss loss_;
  Value weights_;
};

// For a function of predictions - labels.
Loss of_difference(Value values, Value slope) { return {values, slope, -slope}; }

Loss absolute_difference(const Call& /*op*/, Value p, Value labels) {
  return of_difference(abs(p - labels), sign(p - labels));
}

Loss squared_error(const Call& /*op*/, Value p, Value labels) {
  return of_difference(square(p - labels), 2 * (p - labels));
}

Loss huber(const Call& op, Value p, Value labels) {
  const double delta = op.float_arg(0);
  const Value error = abs(p - labels);
  const Value quadratic = minimum(error, delta);
  return of_difference(square(quadratic) / 2 + delta * (error - quadratic), sign(p - labels) * quadratic);
}

// Twice the mean of (d[i] - d[j])^2 over the pairs within an example, which is four times the corrected variance of d.
Loss pairwise_squared_error(const Call& /*op*/, Value p, Value labels) {
  if (p.rank() < 2) return {full(p.program(), {p.dtype(), {1, 1}}, 0), full_like(p, 0), full_like(p, 0)};
  const Value d = p - labels;
  const Ints axes = axis_range(1, p.rank());
  const Value slope = 8 * (d - mean(d, axes)) / degrees_of_freedom(d, axes, true);
  return {4 * variance(d, axes, true), slope, -slope, true};
}

Loss hinge(const Call& /*op*/, Value logits, Value labels) {
  const Value side = 2 * labels - 1;
  const Value values = relu(1 - side * logits);
  return {values, where(values > 0, -side, 0), where(values > 0, -2 * logits, 0)};
}

Loss log_loss(const Call& op, Value p, Value labels) {
  const double epsilon = op.float_arg(0);
  const Value yes = p + epsilon;
  const Value no = 1 + epsilon - p;
  return {-labels * log(yes) - (1 - labels) * log(no), (1 - labels) / no - labels / yes, log(no / yes)};
}

Loss poisson(const Call& op, Value log_rates, Value counts) {
  const bool is_full = op.int_arg(1, 0) != 0;
  return {log_poisson(counts, log_rates, is_full), exp(log_rates) - counts,
          is_full ? where(equal(counts, 0), 0, log(counts) + 0.5 / counts) - log_rates : -log_rates};
}

Loss cosine_distance(const Call& op, Value p, Value labels) {
  return {1 - sum(p * labels, {op.int_arg(1)}), -labels, -p};
}

Loss sigmoid_cross_entropy(const Call& op, Value logits, Value labels) {
  const double smoothing = op.float_arg(0);
  const Value smoothed = labels * (1 - smoothing) + smoothing / 2;
  return {relu(logits) - logits * smoothed + softplus(-abs(logits)), sigmoid(logits) - smoothed,
          (smoothing - 1) * logits};
}

// Above rank 2, smoothing divides by the extent of axis 1, not by the number of classes. SameDiff has trained with
// that.
Loss softmax_cross_entropy(const Call& op, Value logits, Value labels) {
  const double smoothing = op.float_arg(0);
  const bool is_column = logits.rank() <= 2;
  const auto classes = static_cast<double>(logits.extent(is_column ? -1 : 1));
  const Value smoothed = labels * (1 - smoothing) + smoothing / classes;
  const Value log_p = log_softmax(logits, -1);
  const Value values = -sum(smoothed * log_p, {-1});
  return {is_column ? with_rank(values, 2) : squeeze(values, {-1}), exp(log_p) * sum(smoothed, {-1}) - smoothed,
          (smoothing - 1) * log_p, is_column};
}

template <Formula kFormula>
void add_loss(Ops& ops, const std::string& name) {
  ops.add(name.c_str(), [](const Call& op) { return WeightedLoss(op, kFormula).result(); });
  ops.add((name + "_grad").c_str(), [](const Call& op) { return WeightedLoss(op, kFormula).gradients(); });
}

}  // namespace

void add_losses(Ops& ops) {
  add_loss<absolute_difference>(ops, "absolute_difference_loss");
  add_loss<squared_error>(ops, "mean_sqerr_loss");
  add_loss<huber>(ops, "huber_loss");
  add_loss<pairwise_squared_error>(ops, "mean_pairwssqerr_loss");
  add_loss<hinge>(ops, "hinge_loss");
  add_loss<log_loss>(ops, "log_loss");
  add_loss<poisson>(ops, "log_poisson_loss");
  add_loss<cosine_distance>(ops, "cosine_distance_loss");
  add_loss<sigmoid_cross_entropy>(ops, "sigm_cross_entropy_loss");
  add_loss<softmax_cross_entropy>(ops, "softmax_cross_entropy_loss");
}

}  // namespace flatrun::ops::samediff
