// ONNX Runtime's attention for language models.
#include <algorithm>

#include "ops/expr/attention.h"
#include "ops/onnx/operands.h"
#include "ops/primitives/write_rows.h"

namespace flatrun::ops::onnx {
namespace {

// Each sample has a length of its own, in a cache that may have room to spare.
class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(const Call& op) : op_(op), total_(op.input(kTotalLength).read_int()) {
    refuse_inputs_from(op, kKeyScale);
    require_supported(
        op.string_attr("k_quant_type", "NONE") == "NONE" && op.string_attr("v_quant_type", "NONE") == "NONE",
        "quantised caches are not supported");
    // These concern inputs that are refused.
    for (const char* name : {"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"}) {
      op.ignore(name);
    }
    require(op.has_input(kPastKeys) == op.has_input(kPastValues), "past_key and past_value must be given together");
    const Value queries = op.input(kQueries);
    require(queries.rank() == 3, "the query must have rank 3, found {}", queries.shape());
    require(total_ >= steps(), "total_sequence_length must be at least {}, found {}", steps(), total_);
    last_ = reshape(as_indices(op.input(kLastPositions)), {queries.extent(0), 1});
    // A first prompt starts at 0, and is padded at its end.
    const Value first = is_first_prompt() ? full_like(last_, 0) : last_ + 1 - steps();
    positions_ = first + iota(op.program(), steps());
    rows_ = iota(op.program(), total_);
    used_ = rows_ <= unsqueeze(last_, {1, 3});
  }

  Values results() const {
    const Values heads = new_heads();
    const Value keys = cached(kPastKeys, heads[1]);
    const Value values = cached(kPastValues, heads[2]);
    const Value scores = attention_scores(heads[0], slice(keys, 2, 0, total_), op_.float_attr("scale", 0));
    const Value logits = masked(cap_scores(scores, op_.float_attr("softcap", 0)));
    require_supported(op_.int_attr("qk_output", 0) == 0, "qk_output is not supported");
    const Value mixed = mix_values(weights_of(logits), used_rows(slice(values, 2, 0, total_), used_));
    return {cast(join_heads(mixed), values.dtype()), keys, values};
  }

 private:
  enum Input : std::uint8_t {
    kQueries,
    kKeys,
    kValues,
    kPastKeys,
    kPastValues,
    kLastPositions,
    kTotalLength,
    kCos,
    kSin,
    kRotaryPositions,
    kScoreBias,
    kSinks,
    kKeyScale
  };

  Int steps() const { return op_.input(kQueries).extent(1); }
  bool is_first_prompt() const { return total_ == steps(); }

  // Of a first prompt, all samples count on from the first given position.
  Value rotary_positions() const {
    if (!op_.has_input(kRotaryPositions)) return positions_;
    const Value given = as_indices(op_.input(kRotaryPositions));
    require(given.rank() == 2 && given.extent(1) >= (is_first_prompt() ? 1 : steps()),
            "position_ids must have shape {}, found {}", positions_.shape(), given.shape());
    return is_first_prompt() ? slice(flatten(given), 0, 0, 1) + positions_ : slice(given, 1, 0, steps());
  }

  // The keys and values have no rows if the cache is another layer's, which has added them.
  Values new_heads() const {
    const Ints counts{op_.int_attr("num_heads"), op_.int_attr("kv_num_heads"), op_.int_attr("kv_num_heads")};
    Values heads;
    if (op_.has_input(kKeys)) {
      for (const Int count : counts) heads.push_back(split_heads(op_.input(heads.size()), count));
    } else {
      heads =
          split(split_heads(op_.input(kQueries), checked_add(counts[0], checked_multiply(2, counts[1]))), 1, counts);
    }
    const Int rows = heads[1].extent(2);
    require((rows == 0 || rows == steps()) && heads[2].extent(2) == rows,
            "the key and the value must both have the sequence length {} or 0, found {} and {}", steps(), rows,
            heads[2].extent(2));
    const bool interleaved = op_.flag("rotary_interleaved");
    if (!op_.flag("do_rotary")) return heads;
    const Rotation rotation = at_positions({op_.input(kCos), op_.input(kSin), interleaved}, rotary_positions());
    return {rotate_heads(heads[0], rotation), rows == 0 ? heads[1] : rotate_heads(heads[1], rotation), heads[2]};
  }

  // The past, grown if it is too short, with the new rows at their positions.
  Value cached(Input input, Value heads) const {
    const Value past = op_.has_input(input) ? op_.input(input) : slice(heads, 2, 0, 0);
    require(past.rank() == 4 && pick(past.shape(), {0, 1, 3}) == pick(heads.shape(), {0, 1, 3}),
            "the past key or value {} must have the batch size, heads and head size of the new one, {}", past.shape(),
            heads.shape());
    // Until a sliding cache has dropped a row, it is laid out as any other. Here it grows instead.
    require_supported(!op_.flag("sliding_window_cache") || past.extent(2) >= total_ - steps(),
                      "a sliding cache must have all {} earlier positions, found {}", total_ - steps(), past.extent(2));
    if (heads.extent(2) == 0) {
      require(past.extent(2) >= total_, "without new keys, the past must have the total_sequence_length {}, found {}",
              total_, past.extent(2));
      return past;
    }
    const Value stored = op_.program().keep_rounded(heads);
    return emit(WriteRows{.axis = 2, .extent = std::max(total_, past.extent(2))}, {past, stored, positions_});
  }

  Value masked(Value scores) const {
    const Value own = unsqueeze(positions_, {1, 3});
    Value seen = used_;
    if (op_.flag("causal", true)) seen = seen & (rows_ <= own);
    if (const Int window = op_.int_attr("local_window_size", -1); window != -1) {
      require(window > 0, "local_window_size must be -1 or above 0, found {}", window);
      seen = seen & (rows_ > minimum(own, unsqueeze(last_, {1, 3})) - window);
    }
    return add_to_scores(hide_scores(scores, seen), op_.optional_input(kScoreBias));
  }

  // A sink is one more score, which takes its share of the weight and has no value.
  Value weights_of(Value logits) const {
    const bool smooth = op_.int_attr("smooth_softmax", 0) == 1;
    if (!smooth && !op_.has_input(kSinks)) return softmax(logits, -1);
    const Value sinks =
        op_.has_input(kSinks) ? along_axis(cast(op_.input(kSinks), logits.dtype()), 1, 4) : scalar_like(logits, 0);
    const Value column = broadcast_to(sinks, join(pick(logits.shape(), {0, 1, 2}), {1}));
    return slice(softmax(concat({logits, column}, 3), -1), 3, 0, total_);
  }

  const Call& op_;
  Int total_;        // of the longest sample
  Value last_;       // [batch, 1]: the position of the last key
  Value positions_;  // [batch, steps]: of the new tokens
  Value rows_;       // [total]: the position of each key
  Value used_;       // [batch, 1, 1, total]: whether the sample has that key
};

}  // namespace

void add_group_query_attention(Ops& ops) {
  ops.add("com.microsoft.GroupQueryAttention", [](const Call& op) { return GroupQueryAttention(op).results(); });
}

}  // namespace flatrun::ops::onnx
