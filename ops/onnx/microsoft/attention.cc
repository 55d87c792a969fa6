// ONNX Runtime's attention ops.
#include "ops/expr/attention.h"
#include "ops/onnx/operands.h"
#include "ops/onnx/quantization.h"

namespace flatrun::ops::onnx {
namespace {

// From a mask of [batch, keys] or [batch, queries, keys], each sample's end, or all the ends and then all the starts.
Value unpadded_keys(Value given, Value scores) {
  const Value mask = as_indices(given);
  if (mask.rank() == 2) return unsqueeze(mask > 0, {1, 2});
  if (mask.rank() == 3) return unsqueeze(mask > 0, {1});
  const Int batch = scores.extent(0);
  require_supported(mask.shape() == Shape{batch} || mask.shape() == Shape{2 * batch},
                    "a mask of shape {} is not supported", mask.shape());
  const Value keys = iota(mask.program(), scores.extent(3));
  const Value before_end = keys < along_axis(slice(mask, 0, 0, batch), 0, 4);
  return mask.size() == batch ? before_end : before_end & (keys >= along_axis(slice(mask, 0, batch, batch), 0, 4));
}

// The masked scores of Attention and MultiHeadAttention. `past` of the keys come before the first query.
Value logits_of(const Call& op, Value queries, Value keys, Int past, Value padding, Value bias) {
  const Value scores = attention_scores(queries, keys, op.float_attr("scale", 0));
  const double penalty = op.float_attr("mask_filter_value", -10000);
  if (bias) bias = cast(bias, scores.dtype());
  if (padding) {
    const Value penalties = where(unpadded_keys(padding, scores), scalar_like(scores, 0), penalty);
    bias = bias ? bias + penalties : penalties;
  }
  const bool causal = op.flag("unidirectional") && scores.extent(2) > 1;
  return add_to_scores(causal ? hide_scores(scores, causal_mask(scores, past)) : scores, bias);
}

Value tokens_of(Value weights, Value values) { return cast(join_heads(mix_values(weights, values)), values.dtype()); }

// `projected` has each token's queries, keys and values, less the bias in input 2. The cache has the keys and the
// values in one tensor.
Values attend_to_projected(const Call& op, Value projected, Value padding, Value past, Value score_bias) {
  require_supported(!op.flag("past_present_share_buffer"), "past_present_share_buffer is not supported");
  require_supported(!op.flag("do_rotary"), "do_rotary is not supported");
  op.ignore("rotary_embedding_dim");
  if (op.has_input(2)) projected = projected + reshape(op.input(2), {projected.extent(-1)});
  const Ints sizes = op.ints_attr("qkv_hidden_sizes", Ints(3, projected.extent(-1) / 3));
  require(sizes.size() == 3, "there must be 3 qkv_hidden_sizes, found {}", sizes);

  Values heads = split(projected, -1, sizes);
  for (Value& part : heads) part = split_heads(part, op.int_attr("num_heads"));
  if (past) {
    require(past.rank() == 5 && past.extent(0) == 2, "past must be [2, batch, heads, sequence, head size], found {}",
            past.shape());
    for (const int part : {1, 2}) heads[part] = after_past(take(past, 0, part - 1), heads[part]);
  }
  const Value logits = logits_of(op, heads[0], heads[1], heads[1].extent(2) - heads[0].extent(2), padding, score_bias);
  const Value y = tokens_of(softmax(logits, -1), heads[2]);
  return op.has_output(1) ? Values{y, stack({heads[1], heads[2]}, 0)} : Values{y};
}

Value projection_weights(const Call& op) {
  require(op.input(1).rank() == 2, "the weights must have rank 2, found {}", op.input(1).shape());
  return op.input(1);
}

Values attention(const Call& op) {
  enum Input : std::uint8_t { kPadding = 3, kPast, kScoreBias, kPastLength };
  refuse_inputs_from(op, kPastLength);
  return attend_to_projected(op, matmul(op.input(0), projection_weights(op)), op.optional_input(kPadding),
                             op.optional_input(kPast), op.optional_input(kScoreBias));
}

// Only the projection is in integers.
Values quantized_attention(const Call& op) {
  enum Input : std::uint8_t { kScale = 3, kWeightScale, kPadding, kZero, kWeightZero, kPast };
  const Value x = op.input(0);
  const Value weights = projection_weights(op);
  const Value projected =
      scaled_matmul({x, op.input(kScale), zero_point(op, kZero, x.dtype())},
                    {weights, op.input(kWeightScale), zero_point(op, kWeightZero, weights.dtype())});
  return attend_to_projected(op, cast(projected, op.input(kScale).dtype()), op.optional_input(kPadding),
                             op.optional_input(kPast), {});
}

// The queries, keys and values of MultiHeadAttention. Each may be packed into the one before it, as [batch, rows,
// heads, parts, depth]. Keys and values that come as heads are a cache, and have had their bias.
Values given_heads(const Call& op) {
  const Int count = op.int_attr("num_heads");
  Values parts;
  while (parts.size() < 3) {
    const Value x = op.input(parts.size());
    require(x.rank() != 5 || (x.extent(2) == count && x.extent(3) == 3 - std::ssize(parts)),
            "packed input {} must be [batch, sequence, {}, {}, head size], found {}", parts.size(), count,
            3 - parts.size(), x.shape());
    if (x.rank() != 5) parts.push_back(x);
    for (Int i = 0; x.rank() == 5 && i < x.extent(3); ++i) {
      parts.push_back(reshape(take(x, 3, i), {x.extent(0), x.extent(1), count * x.extent(4)}));
    }
  }
  Ints widths;
  for (const Value part : parts) widths.push_back(part.extent(-1) * (part.rank() == 4 ? part.extent(1) : 1));
  const Values biases = op.has_input(3) ? split(flatten(op.input(3)), 0, widths) : Values();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i == 0 || parts[i].rank() != 4) parts[i] = split_heads(biases.empty() ? parts[i] : parts[i] + biases[i], count);
  }
  return parts;
}

Values multi_head_attention(const Call& op) {
  enum Input : std::uint8_t { kPadding = 4, kScoreBias, kPastKeys, kPastValues, kPastLength };
  refuse_inputs_from(op, kPastLength);
  require(op.has_input(kPastKeys) == op.has_input(kPastValues), "past_key and past_value must be given together");
  const Values heads = given_heads(op);
  const Value keys = after_past(op.optional_input(kPastKeys), heads[1]);
  const Value values = after_past(op.optional_input(kPastValues), heads[2]);
  const Value logits = logits_of(op, heads[0], keys, keys.extent(2) - heads[1].extent(2), op.optional_input(kPadding),
                                 op.optional_input(kScoreBias));
  return {tokens_of(softmax(logits, -1), values), keys, values, cast(logits, values.dtype())};
}

// A single position is that of the first token.
Value rotary_embedding(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 3 || x.rank() == 4, "the input must have rank 3 or 4, found {}", x.shape());
  require_supported(!op.flag("is_packed_batching"), "is_packed_batching is not supported");
  require_supported(op.float_attr("scale", 1) == 1, "a scale other than 1 is not supported");
  const Int widest = 2 * op.input(2).extent(-1);
  const Int asked = op.int_attr("rotary_embedding_dim", 0);
  Value positions = as_indices(op.input(1));
  if (positions.rank() < 2) positions = reshape(positions, {1, 1}) + iota(op.program(), x.extent(-2));
  const Rotation rows = at_positions({op.input(2), op.input(3), op.flag("interleaved")}, positions);
  const Rotation rotation = narrowed(rows, asked == 0 ? widest : asked);
  const Int heads = op.int_attr("num_heads", 0);
  return x.rank() == 4 ? rotate_heads(x, rotation)
                       : rotate_tokens(x, heads == 0 ? x.extent(2) / widest : heads, rotation);
}

}  // namespace

void add_microsoft_attention(Ops& ops) {
  ops.add("com.microsoft.Attention", attention);
  ops.add("com.microsoft.QAttention", quantized_attention);
  ops.add("com.microsoft.MultiHeadAttention", multi_head_attention);
  ops.add("com.microsoft.RotaryEmbedding", rotary_embedding);
}

}  // namespace flatrun::ops::onnx
