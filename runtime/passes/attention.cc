#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>
#include <limits>

#include "runtime/passes/attention_views.h"
#include "runtime/passes/match.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/ranges.h"
#include "runtime/passes/strided.h"

namespace flatrun::runtime::passes {
namespace {

using ops::Attention;
using ops::MatMul;

// A product that only scales its result.
const MatMul* bare_product(Value y) {
  const auto* matmul = y.made_by<MatMul>();
  return matmul != nullptr && operands(y).size() == 2 && !matmul->epilogue.has_activation() ? matmul : nullptr;
}

// Exporters fold the batch into the heads and back, which leaves each matrix as it is.
Value before_regrouping(Value x) {
  if (x.made_by<ops::Reshape>() == nullptr || !x.is_used_once()) return x;
  const Value before = x.operand(0);
  const bool regroups = before.rank() >= 2 && before.extent(-1) == x.extent(-1) && before.extent(-2) == x.extent(-2);
  return regroups ? before_regrouping(before) : x;
}

// where(seen, product, hidden_score) + mask. Both `seen` and `mask` may be absent.
struct Scores {
  Value product;
  Shape shape;  // that the two masks broadcast to
  Value mask;
  Value seen;
  double hidden_score = 0;
};

// `maskings` is how many sums and selections may lie between the product and the logits.
std::optional<Scores> find_scores(Value logits, int maskings = 2) {
  if (const auto* matmul = logits.made_by<MatMul>()) {  // a mask may have been fused as a bias or a residual
    if (matmul->epilogue.has_activation() || operands(logits).size() > 3) return std::nullopt;
    return Scores{logits, logits.shape(), operands(logits).size() == 3 ? logits.operand(2) : Value()};
  }
  const auto scores_in = [&](int operand) -> std::optional<Scores> {
    const Value x = logits.operand(operand);
    if (x.size() != logits.size() || !before_regrouping(x).is_used_once()) return std::nullopt;
    std::optional<Scores> scores = find_scores(before_regrouping(x), maskings - 1);
    if (!scores || ((scores->mask || scores->seen) && scores->shape != logits.shape())) return std::nullopt;
    scores->shape = logits.shape();
    return scores;
  };
  for (int side = 0; side < 2 && maskings > 0; ++side) {
    if (is_binary(logits, BinaryOp::kAdd)) {
      std::optional<Scores> scores = scores_in(side);
      if (!scores || scores->mask) continue;
      scores->mask = logits.operand(1 - side);
      return scores;
    }
    if (logits.made_by<ops::Select>() != nullptr) {
      std::optional<Scores> scores = scores_in(1 + side);
      const std::optional<double> hidden_score = logits.operand(2 - side).known_scalar();
      if (!scores || scores->seen || !hidden_score) continue;
      scores->seen = side == 0 ? logits.operand(0) : ~logits.operand(0);
      scores->hidden_score = *hidden_score;
      if (scores->mask) scores->mask = where(scores->seen, scores->mask, 0);
      return scores;
    }
  }
  return std::nullopt;
}

struct Weights {
  Value softmax;
  Value logits;
  Attention::Zeros zeros = Attention::Zeros::kNone;
};

// Whether `test` is max(logits) == -inf along the last axis, and nothing else reads a part of it.
bool tests_for_no_keys(Value test, Value logits) {
  const auto peak = with_number(test, BinaryOp::kEqual);
  if (!peak || peak->number != -std::numeric_limits<double>::infinity()) return false;
  const auto* reduce = peak->x.made_by<ops::Reduce>();
  return reduce != nullptr && reduce->op == ops::ReduceOp::kMax && reduce->first == logits.rank() - 1 &&
         peak->x.operand(0).is(logits) && peak->x.is_used_once() && test.is_used_once();
}

// A softmax along the last axis, perhaps with zeros in the place of its NaNs.
std::optional<Weights> find_weights(Value y) {
  using enum Attention::Zeros;
  Weights weights{.softmax = y};
  if (is_unary(y, UnaryOp::kReplaceNan) && y.made_by<ops::Unary>()->alpha == 0) {
    weights = {.softmax = y.operand(0), .zeros = kAll};
  } else if (y.made_by<ops::Select>() != nullptr && y.operand(1).known_scalar() == 0) {
    weights = {.softmax = y.operand(2), .zeros = kWithoutKeys};
  }
  const auto* softmax = weights.softmax.made_by<ops::Softmax>();
  if (softmax == nullptr || softmax->log || softmax->axis != y.rank() - 1 || weights.softmax.shape() != y.shape() ||
      !weights.softmax.is_used_once() || !y.is_used_once()) {
    return std::nullopt;
  }
  weights.logits = before_regrouping(weights.softmax.operand(0));
  const bool is_tested = weights.zeros == kWithoutKeys;
  if (is_tested && !tests_for_no_keys(y.operand(0), weights.logits)) return std::nullopt;
  return weights.logits.definition().uses == (is_tested ? 2 : 1) ? std::optional(weights) : std::nullopt;
}

// The masks among the inputs of Attention.
Values masks_of(const Scores& scores) {
  if (!scores.seen) return scores.mask ? Values{scores.mask} : Values();
  const Shape keys = pick(scores.shape, {std::ssize(scores.shape) - 1});
  return {scores.mask ? scores.mask : full(scores.seen.program(), {DType::kFloat32, {}}, 0),
          broadcast_to(scores.seen, broadcast_shapes(scores.seen.shape(), keys))};
}

// A factor of the scores without its scales, which go into `scale` for as long as that stays moderate.
Value unscaled(Value x, double& scale) {
  const auto term = scaled(x);
  if (!term || !is_moderate(term->number) || !is_moderate(scale * term->number)) return x;
  scale *= term->number;
  return unscaled(term->x, scale);
}

// A factor of `product` as [batch, heads, rows, depth]. `heads` has the first two extents.
Value as_heads(Value product, Value factor, bool swap, const Shape& heads) {
  const Value x = swap ? transposed(factor) : factor;
  const Shape matrix{x.extent(-2), x.extent(-1)};
  return reshape(broadcast_to(x, join({product.shape().begin(), product.shape().end() - 2}, matrix)),
                 join(heads, matrix));
}

Value find_attention(Value y) {
  const MatMul* outer = bare_product(y);
  if (outer == nullptr || outer->transpose_a || outer->scale != 1 || y.dtype() != DType::kFloat32) return {};
  const std::optional<Weights> weights = find_weights(before_regrouping(y.operand(0)));
  const std::optional<Scores> scores = weights ? find_scores(weights->logits) : std::nullopt;
  if (!scores || scores->shape.size() > 4 || weights->logits.size() == 0 ||
      weights->logits.size() / weights->logits.extent(-1) * y.extent(-1) != y.size()) {
    return {};
  }
  const auto* inner = scores->product.made_by<MatMul>();
  const Int depth = scores->product.operand(0).extent(inner->transpose_a ? -2 : -1);
  if (std::min(depth, y.extent(-1)) == 0 || std::max(depth, y.extent(-1)) > Attention::kMostGpuDepth) return {};

  const Shape heads = pick(join(Shape(4 - scores->shape.size(), 1), scores->shape), {0, 1});
  double scale = inner->scale;
  const Value queries = unscaled(scores->product.operand(0), scale);
  const Value keys = unscaled(scores->product.operand(1), scale);
  Values inputs{as_heads(scores->product, queries, inner->transpose_a, heads),
                as_heads(scores->product, keys, !inner->transpose_b, heads),
                as_heads(y, y.operand(1), outer->transpose_b, heads)};
  Attention attention{.scale = scale, .zeros = weights->zeros, .hidden_score = scores->hidden_score};
  for (int i = 0; i < 3; ++i) attention.views[i] = {inputs[i].shape(), row_major_strides(inputs[i].shape())};
  for (const Value mask : masks_of(*scores)) inputs.push_back(mask);
  return reshape(emit(attention, inputs), y.shape());
}

// Writes the heads side by side, if that is how they are wanted.
Value absorb_joining_heads(Value y) {
  const auto* transpose = y.made_by<ops::Transpose>();
  if (transpose == nullptr || !y.operand(0).is_used_once()) return {};
  const Value heads = before_regrouping(y.operand(0));
  const auto* original = heads.made_by<Attention>();
  if (original == nullptr || original->heads_inside || !heads.is_used_once()) return {};
  // As [batch, queries, heads, depth], y must be the heads' elements with the middle axes swapped.
  const Ints order{0, 2, 1, 3};
  const Strided found{heads, y.shape(), pick(row_major_strides(y.operand(0).shape()), transpose->permutation)};
  const Strided wanted{heads, pick(heads.shape(), order), pick(row_major_strides(heads.shape()), order)};
  const auto seen = found.reshaped(wanted.shape);
  const auto expected = wanted.reshaped(wanted.shape);
  if (!seen || !expected || seen->strides != expected->strides) return {};
  Attention attention = *original;
  attention.heads_inside = true;
  y.program().origin = heads.definition().producer->origin;
  return reshape(emit(attention, operands(heads)), y.shape());
}

}  // namespace

Rules attention() {
  static constexpr std::array kRules{find_attention, absorb_attention_views, absorb_joining_heads};
  return kRules;
}

}  // namespace flatrun::runtime::passes
