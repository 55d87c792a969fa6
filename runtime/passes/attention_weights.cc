#include "runtime/passes/attention_weights.h"

#include <cmath>
#include <limits>
#include <utility>

#include "runtime/passes/match.h"
#include "runtime/passes/ranges.h"
#include "runtime/passes/strided.h"

namespace flatrun::runtime::passes {
namespace {

using ops::MatMul;

// softcap * tanh(product), where the product has taken in the tanh as its activation.
std::optional<AttentionScores> find_capped_scores(Value logits) {
  const auto term = scaled(logits);
  if (!term) return std::nullopt;
  const auto* matmul = term->x.made_by<MatMul>();
  if (matmul == nullptr || matmul->epilogue.activation.op != UnaryOp::kTanh || operands(term->x).size() > 2 ||
      !term->x.is_used_once() || !is_moderate(term->number)) {
    return std::nullopt;
  }
  return AttentionScores{.product = term->x, .shape = logits.shape(), .softcap = term->number};
}

// `maskings` is how many sums and selections may lie between the product and the logits.
std::optional<AttentionScores> find_scores(Value logits, int maskings) {
  if (const auto* matmul = logits.made_by<MatMul>()) {  // a mask may have been fused as a bias or a residual
    if (matmul->epilogue.has_activation() || operands(logits).size() > 3) return std::nullopt;
    return AttentionScores{logits, logits.shape(), operands(logits).size() == 3 ? logits.operand(2) : Value()};
  }
  const auto scores_in = [&](int operand) -> std::optional<AttentionScores> {
    const Value x = logits.operand(operand);
    if (x.size() != logits.size() || !before_regrouping(x).is_used_once()) return std::nullopt;
    std::optional<AttentionScores> scores = find_scores(before_regrouping(x), maskings - 1);
    if (!scores || scores->shape == logits.shape()) return scores;
    if (scores->seen) return std::nullopt;
    if (scores->mask) scores->mask = reshape(broadcast_to(scores->mask, scores->shape), logits.shape());
    scores->shape = logits.shape();
    return scores;
  };
  for (int side = 0; side < 2 && maskings > 0; ++side) {
    if (is_binary(logits, BinaryOp::kAdd)) {
      std::optional<AttentionScores> scores = scores_in(side);
      if (!scores) continue;
      const Value mask = logits.operand(1 - side);
      scores->mask = scores->mask ? scores->mask + mask : mask;
      return scores;
    }
    if (logits.made_by<ops::Select>() != nullptr) {
      std::optional<AttentionScores> scores = scores_in(1 + side);
      const std::optional<double> hidden_score = logits.operand(2 - side).known_scalar();
      if (!scores || scores->seen || !hidden_score) continue;
      scores->seen = side == 0 ? logits.operand(0) : ~logits.operand(0);
      scores->hidden_score = *hidden_score;
      if (scores->mask) scores->mask = where(scores->seen, scores->mask, 0);
      return scores;
    }
  }
  return find_capped_scores(logits);
}

// And has one reader.
bool is_softmax_of_rows(Value y) {
  const auto* softmax = y.made_by<ops::Softmax>();
  return softmax != nullptr && !softmax->log && softmax->axis == y.rank() - 1 && y.is_used_once();
}

// The number for each head, if a column [batch, heads, queries, 1] is constant, finite and varies only by head.
std::optional<std::vector<double>> sinks_in(Value column) {
  const Strided view = Strided::trace(column);
  if (!view.source.is_constant()) return std::nullopt;
  const std::vector<double> numbers = view.source.read_floats();
  std::vector<double> sinks(view.shape[1]);
  for (Int head = 0; head < view.shape[1]; ++head) {
    const Int first = view.offset + head * view.strides[1];
    sinks[head] = numbers[first];
    for (Int row = 0; row < view.shape[0] * view.shape[2]; ++row) {
      const double sink =
          numbers[first + row / view.shape[2] * view.strides[0] + row % view.shape[2] * view.strides[2]];
      if (sink != sinks[head] || !std::isfinite(sink)) return std::nullopt;
    }
  }
  return sinks;
}

// A softmax over the logits and one more column, which is then dropped.
std::optional<AttentionWeights> find_weights_with_sinks(Value y) {
  const auto* slice = y.made_by<ops::Slice>();
  if (y.rank() != 4 || slice->starts != Ints(4, 0) || slice->steps != Ints(4, 1)) return std::nullopt;
  const Value weights = y.operand(0);
  if (!is_softmax_of_rows(weights) || !y.is_used_once()) return std::nullopt;
  const Value joined = weights.operand(0);
  const auto* concat = joined.made_by<ops::Concat>();
  if (concat == nullptr || concat->axis != 3 || operands(joined).size() != 2 || !joined.is_used_once() ||
      joined.operand(0).shape() != y.shape() || !joined.operand(0).is_used_once() || joined.operand(1).extent(3) != 1) {
    return std::nullopt;
  }
  std::optional<std::vector<double>> sinks = sinks_in(joined.operand(1));
  if (!sinks) return std::nullopt;
  return AttentionWeights{.logits = joined.operand(0), .sinks = std::move(*sinks)};
}

// Whether `test` is max(logits) == -inf along the last axis, and nothing else reads a part of it.
bool tests_for_no_keys(Value test, Value logits) {
  const auto peak = with_number(test, BinaryOp::kEqual);
  if (!peak || peak->number != -std::numeric_limits<double>::infinity()) return false;
  const auto* reduce = peak->x.made_by<ops::Reduce>();
  return reduce != nullptr && reduce->op == ops::ReduceOp::kMax && reduce->first == logits.rank() - 1 &&
         peak->x.operand(0).is(logits) && peak->x.is_used_once() && test.is_used_once();
}

}  // namespace

Value before_regrouping(Value x) {
  if (x.made_by<ops::Reshape>() == nullptr || !x.is_used_once()) return x;
  const Value before = x.operand(0);
  const bool regroups = before.rank() >= 2 && before.extent(-1) == x.extent(-1) && before.extent(-2) == x.extent(-2);
  return regroups ? before_regrouping(before) : x;
}

std::optional<AttentionScores> find_attention_scores(Value logits) { return find_scores(logits, 2); }

std::optional<AttentionWeights> find_attention_weights(Value y) {
  using enum ops::Attention::Zeros;
  if (y.made_by<ops::Slice>() != nullptr) return find_weights_with_sinks(y);
  Value softmax = y;
  AttentionWeights weights;
  if (is_unary(y, UnaryOp::kReplaceNan) && y.made_by<ops::Unary>()->alpha == 0) {
    softmax = y.operand(0);
    weights.zeros = kAll;
  } else if (y.made_by<ops::Select>() != nullptr && y.operand(1).known_scalar() == 0) {
    softmax = y.operand(2);
    weights.zeros = kWithoutKeys;
  }
  if (!is_softmax_of_rows(softmax) || softmax.shape() != y.shape() || !y.is_used_once()) return std::nullopt;
  weights.logits = before_regrouping(softmax.operand(0));
  const bool is_tested = weights.zeros == kWithoutKeys;
  if (is_tested && !tests_for_no_keys(y.operand(0), weights.logits)) return std::nullopt;
  return weights.logits.definition().uses == (is_tested ? 2 : 1) ? std::optional(weights) : std::nullopt;
}

}  // namespace flatrun::runtime::passes
