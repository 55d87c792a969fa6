#include "ops/expr/attention.h"

#include <array>
#include <limits>

#include "graph/onnx/codes.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

enum Input : std::uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kLengths };

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value heads_of(const Call& op, Input input, std::string_view count) {
  const Value x = op.input(input);
  if (op.input(kQueries).rank() == 3) return split_heads(x, op.int_attr(count));
  require(x.rank() == 4, "Q, K and V must all have 3 axes, or all 4, found {}", x.shape());
  require(op.int_attr(count, x.extent(1)) == x.extent(1), "{} does not agree with the shape {}", count, x.shape());
  return x;
}

// The keys past the end of a short mask are hidden. Before opset 24, a mask for one key broadcasts.
Value mask_for_all_keys(const Call& op, Value scores) {
  const Value given = op.input(kMask);
  const bool selects = given.dtype() == DType::kBool;
  const Value mask = selects ? given : cast(given, scores.dtype());
  if (mask.rank() == 0 || mask.extent(-1) >= scores.extent(3) || (op.opset() < 24 && mask.extent(-1) == 1)) return mask;
  Ints after(mask.rank(), 0);
  after.back() = scores.extent(3) - mask.extent(-1);
  return pad(mask, Ints(mask.rank(), 0), after, scalar_like(mask, selects ? 0 : -kInfinity));
}

Value masked(const Call& op, Value scores, Int past) {
  Value seen;
  const auto restrict_to = [&](Value mask) { seen = seen ? seen & mask : mask; };
  if (op.has_input(kMask)) {
    const Value mask = mask_for_all_keys(op, scores);
    if (mask.dtype() == DType::kBool) {
      restrict_to(mask);
    } else {
      scores = add_to_scores(scores, mask);
    }
  }
  // A lone query after its past sees every key.
  if (op.flag("is_causal") && past + 1 < scores.extent(3)) restrict_to(causal_mask(scores, past));
  if (op.has_input(kLengths)) {
    const Value lengths = op.input(kLengths);
    require(lengths.shape() == Shape{scores.extent(0)}, "nonpad_kv_seqlen must have shape [{}], found {}",
            scores.extent(0), lengths.shape());
    restrict_to(iota(op.program(), scores.extent(3)) < along_axis(as_indices(lengths), 0, 4));
  }
  return seen ? hide_scores(scores, seen) : scores;
}

Value weights_of(const Call& op, Value logits) {
  const bool in_double = graph::dtype_from_onnx(op.int_attr("softmax_precision", 1)) == DType::kFloat64;
  const Value weights = cast(softmax(in_double ? cast(logits, DType::kFloat64) : logits, -1), logits.dtype());
  // A padding token may see no key. Its NaN would reach every other token in the next layer.
  return op.has_input(kMask) || op.has_input(kLengths) ? unary(UnaryOp::kReplaceNan, weights) : weights;
}

Values attention(const Call& op) {
  require(op.has_input(kPastKeys) == op.has_input(kPastValues), "past_key and past_value must be given together");
  const Value queries = heads_of(op, kQueries, "q_num_heads");
  const Value keys = after_past(op.optional_input(kPastKeys), heads_of(op, kKeys, "kv_num_heads"));
  const Value values = after_past(op.optional_input(kPastValues), heads_of(op, kValues, "kv_num_heads"));
  require(op.attribute("scale") == nullptr || op.float_attr("scale") != 0, "the scale must not be 0");

  const Value scores = attention_scores(queries, keys, op.float_attr("scale", 0));
  const Value logits = masked(op, scores, op.has_input(kPastKeys) ? op.input(kPastKeys).extent(2) : 0);
  // The cap comes after the mask, and must not bring back what that hides.
  const double cap = op.float_attr("softcap", 0);
  const Value capped =
      cap == 0 ? logits : where(logits <= std::numeric_limits<float>::lowest(), logits, cap_scores(logits, cap));
  const Value weights = weights_of(op, capped);
  const Value heads = mix_values(weights, values);

  const std::array stages{scores, logits, capped, weights};
  const Int stage = op.int_attr("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "qk_matmul_output_mode must be 0 to 3, found {}", stage);
  return {cast(op.input(kQueries).rank() == 3 ? join_heads(heads) : heads, queries.dtype()), keys, values,
          cast(stages[stage], queries.dtype())};
}

Value rotary_embedding(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 3 || x.rank() == 4, "X must have 3 or 4 axes, found {}", x.shape());
  const Int heads = x.rank() == 3 ? op.int_attr("num_heads") : op.int_attr("num_heads", 0);
  Rotation rotation{op.input(1), op.input(2), op.flag("interleaved")};
  if (op.has_input(3)) rotation = at_positions(rotation, op.input(3));
  const Value y = x.rank() == 3 ? rotate_tokens(x, heads, rotation) : rotate_heads(x, rotation);

  Int turning = op.int_attr("rotary_embedding_dim", 0);
  if (turning == 0) turning = x.rank() == 3 ? x.extent(2) / heads : x.extent(3);
  require(2 * rotation.cos.extent(2) == turning, "the caches must have half of {} columns, found {}", turning,
          op.input(1).shape());
  return y;
}

}  // namespace

void add_attention(Ops& ops) {
  ops.add("Attention", attention);
  ops.add("RotaryEmbedding", rotary_embedding);
}

}  // namespace flatrun::ops::onnx
