#include "ops/expr/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/expr/expr.h"

namespace flatrun::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// [batch, rows, heads, depth].
Value cut_tokens(Value tokens, Int heads) {
  require(tokens.rank() == 3 && heads > 0 && tokens.extent(2) % heads == 0,
          "expected [batch, sequence, hidden size] with a hidden size that {} heads divide, found {}", heads,
          tokens.shape());
  return reshape(tokens, {tokens.extent(0), tokens.extent(1), heads, tokens.extent(2) / heads});
}

// x with as many heads as `like`.
Value repeat_heads(Value x, Value like, std::string_view what) {
  require(x.rank() == 4 && like.rank() == 4 && x.extent(0) == like.extent(0) && x.extent(1) > 0 &&
              like.extent(1) % x.extent(1) == 0,
          "the {} {} must have rank 4, the batch size of {}, and a number of heads that divides its own", what,
          x.shape(), like.shape());
  const Int group = like.extent(1) / x.extent(1);
  if (group == 1) return x;
  const Value groups = broadcast_to(unsqueeze(x, {2}), {x.extent(0), x.extent(1), group, x.extent(2), x.extent(3)});
  return reshape(groups, {x.extent(0), like.extent(1), x.extent(2), x.extent(3)});
}

void require_suits(Value mask, Value scores) {
  require(broadcasts_to(mask.shape(), scores.shape()), "a mask of shape {} does not broadcast to {}", mask.shape(),
          scores.shape());
}

// x has its heads on axis 1 or 2, and its rows on the other.
Value rotate(Value x, Int head_axis, const Rotation& rotation) {
  const auto& [cos, sin, interleaved] = rotation;
  require(
      cos.rank() == 3 && cos.shape() == sin.shape() && cos.extent(2) <= x.extent(3) / 2 &&
          broadcasts_to(pick(cos.shape(), {0, 1}), pick(x.shape(), {0, 3 - head_axis})),
      "the cos cache {} and sin cache {} must both be [batch, sequence, at most half the head size] for the heads {}",
      cos.shape(), sin.shape(), x.shape());
  const Int pairs = cos.extent(2);
  const Int pair_axis = interleaved ? -1 : -2;
  const Value turning = widened_float(slice(x, 3, 0, 2 * pairs));
  // The factors are laid out like a whole head, so that the arithmetic is on long rows.
  const auto factors = [&](Value first, Value second) {
    const Value table = reshape(stack({first, second}, pair_axis), {cos.extent(0), cos.extent(1), 2 * pairs});
    return unsqueeze(cast(table, turning.dtype()), {head_axis});
  };
  const Value paired =
      reshape(turning, join(pick(x.shape(), {0, 1, 2}), interleaved ? Ints{pairs, 2} : Ints{2, pairs}));
  const Value partners = reshape(flip(paired, {pair_axis}), turning.shape());
  const Value turned = cast(turning * factors(cos, cos) + partners * factors(-sin, sin), x.dtype());
  const Int rest = x.extent(3) - 2 * pairs;
  return rest == 0 ? turned : concat({turned, slice(x, 3, 2 * pairs, rest)}, 3);
}

}  // namespace

Value split_heads(Value tokens, Int heads) { return transpose(cut_tokens(tokens, heads), {0, 2, 1, 3}); }

Value join_heads(Value heads) {
  return reshape(transpose(heads, {0, 2, 1, 3}), {heads.extent(0), heads.extent(2), heads.extent(1) * heads.extent(3)});
}

Value after_past(Value past, Value heads) { return past ? concat({past, heads}, 2) : heads; }

Value attention_scores(Value queries, Value keys, double scale) {
  const Value repeated = repeat_heads(widened_float(keys), queries, "keys");
  if (scale == 0) scale = 1 / std::sqrt(std::max<double>(static_cast<double>(queries.extent(3)), 1));
  return matmul(widened_float(queries), transposed(repeated)) * scale;
}

Value add_to_scores(Value scores, Value bias) {
  if (!bias) return scores;
  require_suits(bias, scores);
  return scores + cast(bias, scores.dtype());
}

Value hide_scores(Value scores, Value seen) {
  require_suits(seen, scores);
  return where(seen, scores, -kInfinity);
}

Value causal_mask(Value scores, Int past) {
  Program& program = scores.program();
  return iota(program, scores.extent(-1)) <= unsqueeze(iota(program, scores.extent(-2)) + past, {1});
}

Value cap_scores(Value scores, double cap) {
  require(cap >= 0, "softcap must not be negative, found {}", cap);
  return cap == 0 ? scores : cap * tanh(scores / cap);
}

Value weights_or_zeros(Value scores) { return where(equal(largest(scores, {-1}), -kInfinity), 0, softmax(scores, -1)); }

Value used_rows(Value values, Value used) {
  return where(reshape(used, {used.extent(0), 1, used.extent(3), 1}), widened_float(values), 0);
}

Value mix_values(Value weights, Value values) {
  return matmul(weights, repeat_heads(cast(values, weights.dtype()), weights, "values"));
}

Rotation at_positions(const Rotation& tables, Value positions) {
  return {gather(tables.cos, positions, 0), gather(tables.sin, positions, 0), tables.interleaved};
}

Rotation narrowed(const Rotation& rotation, Int turning) {
  const auto& [cos, sin, interleaved] = rotation;
  require(turning > 0 && turning % 2 == 0, "the rotary dimension must be even and above 0, found {}", turning);
  require(std::min(cos.extent(-1), sin.extent(-1)) >= turning / 2,
          "the cos and sin caches need {} columns, half the rotary dimension, found {} and {}", turning / 2,
          cos.extent(-1), sin.extent(-1));
  return {slice(cos, -1, 0, turning / 2), slice(sin, -1, 0, turning / 2), interleaved};
}

Value rotate_heads(Value heads, const Rotation& rotation) { return rotate(heads, 1, rotation); }

Value rotate_tokens(Value tokens, Int heads, const Rotation& rotation) {
  return reshape(rotate(cut_tokens(tokens, heads), 2, rotation), tokens.shape());
}

}  // namespace flatrun::ops
