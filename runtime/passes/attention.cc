#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>

#include "runtime/passes/attention_views.h"
#include "runtime/passes/attention_weights.h"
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

// The masks among the inputs of Attention.
Values masks_of(const AttentionScores& scores) {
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

template <bool kForGpu>
Value find_attention(Value y) {
  const MatMul* outer = bare_product(y);
  if (outer == nullptr || outer->transpose_a || outer->scale != 1 || y.dtype() != DType::kFloat32) return {};
  const std::optional<AttentionWeights> weights = find_attention_weights(before_regrouping(y.operand(0)));
  const std::optional<AttentionScores> scores = weights ? find_attention_scores(weights->logits) : std::nullopt;
  if (!scores || scores->shape.size() > 4 || weights->logits.size() == 0 ||
      weights->logits.size() / weights->logits.extent(-1) * y.extent(-1) != y.size()) {
    return {};
  }
  const auto* inner = scores->product.made_by<MatMul>();
  const Int depth = scores->product.operand(0).extent(inner->transpose_a ? -2 : -1);
  if (std::min(depth, y.extent(-1)) == 0 || std::max(depth, y.extent(-1)) > Attention::kMostDepth) return {};

  const Shape heads = pick(join(Shape(4 - scores->shape.size(), 1), scores->shape), {0, 1});
  double scale = inner->scale;
  const Value queries = unscaled(scores->product.operand(0), scale);
  const Value keys = unscaled(scores->product.operand(1), scale);
  Values inputs{as_heads(scores->product, queries, inner->transpose_a, heads),
                as_heads(scores->product, keys, !inner->transpose_b, heads),
                as_heads(y, y.operand(1), outer->transpose_b, heads)};
  Attention attention{.scale = scale,
                      .zeros = weights->zeros,
                      .hidden_score = scores->hidden_score,
                      .softcap = scores->softcap,
                      .sinks = weights->sinks};
  for (int i = 0; i < 3; ++i) attention.views[i] = {inputs[i].shape(), row_major_strides(inputs[i].shape())};
  if (kForGpu && !attention.suits_gpu()) return {};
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

Rules attention(bool for_gpu) {
  static constexpr std::array<Rule, 3> kForCpu{find_attention<false>, absorb_attention_views_and_casts,
                                               absorb_joining_heads};
  static constexpr std::array<Rule, 3> kForGpu{find_attention<true>, absorb_attention_views, absorb_joining_heads};
  return for_gpu ? kForGpu : kForCpu;
}

}  // namespace flatrun::runtime::passes
