#include "ops/expr/attention.h"

#include <array>
#include <limits>

#include "ops/expr/matrices.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

enum Input : std::uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kLengths };

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value heads_of(const Call& op, Input input, std::string_view count) {
  const Value x = op.input(input);
  if (op.input(kQueries).rank() == 3) return split_heads(x, op.int_attr(count));
  require(x.rank() == 4, "Q, K and V must all have rank 3, or all rank 4, found {}", x.shape());
  require(op.int_attr(count, x.extent(1)) == x.extent(1), "{} does not agree with the shape {}", count, x.shape());
  return x;
}

// The keys past the end of a short mask are hidden. Before opset 24, a mask for one key broadcasts.
Value mask_for_all_keys(const Call& op, Value scores) {
  const Value given = op.input(kMask);
  const bool selects = given.dtype() == DType::kBool;
  const Value mask = selects ? given : cast(given, scores.dtype());
  if (mask.rank() == 0 || mask.extent(-1) >= scores.extent(3) || (op.opset() < 24 && mask.extent(-1) == 1)) return mask;
  return with_extent(mask, -1, scores.extent(3), selects ? 0 : -kInfinity);
}

Int past_length(const Call& op) { return op.has_input(kPastKeys) ? op.input(kPastKeys).extent(2) : 0; }

// [batch, 1, 1, 1]: how many of each sample's keys are not padding.
Value key_counts(const Call& op, Value scores) {
  const Value lengths = op.input(kLengths);
  require(lengths.shape() == Shape{scores.extent(0)}, "nonpad_kv_seqlen must have shape [{}], found {}",
          scores.extent(0), lengths.shape());
  return along_axis(as_indices(lengths), 0, 4);
}

// How far each key lies after each query. The queries follow the past, or else end where the padding starts.
Value key_distances(const Call& op, Value scores) {
  const Value distances = diagonal_offsets(op.program(), scores.extent(2), scores.extent(3));
  if (op.has_input(kPastKeys) || !op.has_input(kLengths)) return distances - past_length(op);
  return distances - (key_counts(op, scores) - scores.extent(2));
}

// Empty if that side has no bound.
std::optional<Int> window_size(const Call& op, std::string_view name) {
  const Int size = op.int_attr(name, -1);
  require(size >= -1, "{} must be at least -1, found {}", name, size);
  return size == -1 ? std::nullopt : std::optional(size);
}

// `used` has the keys that are not padding, if their counts are given.
Value masked(const Call& op, Value scores, Value used) {
  Value seen = used;
  const auto restrict_to = [&](Value mask) { seen = seen ? seen & mask : mask; };
  if (op.has_input(kMask)) {
    const Value mask = mask_for_all_keys(op, scores);
    if (mask.dtype() == DType::kBool) {
      restrict_to(mask);
    } else {
      scores = add_to_scores(scores, mask);
    }
  }
  const bool is_causal = op.flag("is_causal");
  if (used) {
    if (is_causal) restrict_to(key_distances(op, scores) <= 0);
  } else if (is_causal && past_length(op) + 1 < scores.extent(3)) {  // a lone query after its past sees every key
    restrict_to(causal_mask(scores, past_length(op)));
  }
  if (const auto left = window_size(op, "left_window_size")) restrict_to(-key_distances(op, scores) <= *left);
  if (const auto right = window_size(op, "right_window_size")) restrict_to(key_distances(op, scores) <= *right);
  return seen ? hide_scores(scores, seen) : scores;
}

Value weights_of(const Call& op, Value logits) {
  const bool in_double = dtype_attr(op, "softmax_precision", DType::kFloat32) == DType::kFloat64;
  const Value wide = in_double ? cast(logits, DType::kFloat64) : logits;
  // A padding token may see no key. Its NaN would reach every other token in the next layer.
  const bool may_see_none = op.has_input(kMask) || op.has_input(kLengths) || window_size(op, "left_window_size");
  return cast(may_see_none ? weights_or_zeros(wide) : softmax(wide, -1), logits.dtype());
}

Values attention(const Call& op) {
  require(op.has_input(kPastKeys) == op.has_input(kPastValues), "past_key and past_value must be given together");
  const Value queries = heads_of(op, kQueries, "q_num_heads");
  const Value keys = after_past(op.optional_input(kPastKeys), heads_of(op, kKeys, "kv_num_heads"));
  const Value values = after_past(op.optional_input(kPastValues), heads_of(op, kValues, "kv_num_heads"));
  require(!has_attr(op, "scale") || op.float_attr("scale") != 0, "the scale must not be 0");

  const Value scores = attention_scores(queries, keys, op.float_attr("scale", 0));
  const Value capped = cap_scores(scores, op.float_attr("softcap", 0));
  const Value used = op.has_input(kLengths) ? iota(op.program(), scores.extent(3)) < key_counts(op, scores) : Value();
  const Value logits = masked(op, capped, used);
  const Value weights = weights_of(op, logits);
  const Value heads = mix_values(weights, used ? used_rows(values, used) : values);

  const std::array stages{scores, capped, logits, weights};
  const Int stage = op.int_attr("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "qk_matmul_output_mode must be 0 to 3, found {}", stage);
  return {cast(op.input(kQueries).rank() == 3 ? join_heads(heads) : heads, queries.dtype()), keys, values,
          cast(stages[stage], queries.dtype())};
}

Value rotary_embedding(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 3 || x.rank() == 4, "X must have rank 3 or 4, found {}", x.shape());
  const Int heads = x.rank() == 3 ? op.int_attr("num_heads") : op.int_attr("num_heads", 0);
  Rotation rotation{op.input(1), op.input(2), op.flag("interleaved")};
  if (op.has_input(3)) rotation = at_positions(rotation, op.input(3));
  Int turning = op.int_attr("rotary_embedding_dim", 0);
  if (turning == 0) turning = (x.rank() == 3 ? split_heads(x, heads) : x).extent(3);
  rotation = narrowed(rotation, turning);
  return x.rank() == 3 ? rotate_tokens(x, heads, rotation) : rotate_heads(x, rotation);
}

}  // namespace

void add_attention(Ops& ops) {
  ops.add("Attention", attention);
  ops.add("RotaryEmbedding", rotary_embedding);
}

}  // namespace flatrun::ops::onnx
