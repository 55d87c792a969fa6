// Linear attention and causal convolution, which carry a state of fixed size from one call to the next.
#include <cmath>

#include "ops/expr/attention.h"
#include "ops/expr/windows.h"
#include "ops/onnx/call.h"

namespace flatrun::ops::onnx {
namespace {

// Depthwise, over [batch, channels, steps]. The state is the last steps that the next window needs.
Values causal_convolution(const Call& op) {
  const Value x = op.input(0);
  const Value weights = op.input(1);
  require_float(x.type());
  require(x.rank() == 3 && weights.rank() == 3 && weights.extent(0) == x.extent(1) && weights.extent(1) == 1,
          "expected [batch, channels, length] and [channels, 1, kernel size], found {} and {}", x.shape(),
          weights.shape());
  const std::string activation = op.string_attr("activation", "none");
  require(activation == "none" || activation == "silu" || activation == "swish",
          "the activation must be none, silu or swish, found '{}'", activation);
  const Window window{{weights.extent(2)}, {1}, {op.int_attr("dilation", 1)}, {0}, {0}};
  window.check({x.extent(2)});
  const TensorType state{x.dtype(), {x.extent(0), x.extent(1), window.span(0) - 1}};
  const Value past = op.has_input(3) ? op.input(3) : full(op.program(), state, 0);
  require_type(past.type(), state, "past_state");
  if (x.size() == 0) return {x, past};

  const Value steps = concat({past, x}, 2);
  const Value y = to_channels_first(conv(to_channels_last(steps), weights, op.optional_input(2), window, x.extent(1)));
  return {activation == "none" ? y : unary(UnaryOp::kSilu, y), slice(steps, 2, x.extent(2), past.extent(2))};
}

// Each head's state is a matrix from keys to values. A token lets it decay, adds its own pair, and queries it.
class LinearAttention {
 public:
  explicit LinearAttention(const Call& op) : op_(op) {
    op.ignore("chunk_size");  // a hint
    read_heads();
    const std::string rule = op.string_attr("update_rule", "gated_delta");
    const bool is_gated = rule == "gated" || rule == "gated_delta";
    const bool is_delta = rule == "delta" || rule == "gated_delta";
    require(is_gated || is_delta || rule == "linear",
            "update_rule must be linear, gated, delta or gated_delta, found '{}'", rule);
    require(op.has_input(kDecay) == is_gated && op.has_input(kBeta) == is_delta,
            "decay must be given exactly if update_rule is gated, and beta exactly if it is a delta rule; found '{}'",
            rule);
    if (is_gated) factors_ = exp(fitted(heads_of(kDecay, keys_.extent(1)), keys_.shape(), "decay"));
    if (is_delta) {
      rates_ = fitted(heads_of(kBeta, op.input(kBeta).extent(-1)), join(pick(keys_.shape(), {0, 1, 2}), {1}), "beta");
    }
  }

  // The tokens, the last state, and the state after each token.
  Values results() const {
    const Int batch = keys_.extent(0);
    const Int steps = keys_.extent(2);
    const Shape shape{batch, keys_.extent(1), keys_.extent(3), values_.extent(3)};
    const Value past =
        op_.has_input(kPast) ? op_.input(kPast) : full(op_.program(), {op_.input(kQueries).dtype(), shape}, 0);
    require(past.shape() == shape, "past_state must have shape {}, found {}", shape, past.shape());

    Value state = cast(past, DType::kFloat32);
    Values states;
    Values answers;
    for (Int step = 0; batch > 0 && step < steps; ++step) {
      state = states.emplace_back(updated(state, step));
      answers.push_back(matmul(take(queries_, 3, step), state));
    }
    const auto by_step = [&](const Values& parts, const Shape& each, DType dtype) {
      const Shape whole = join({batch, steps}, each);
      return parts.empty() ? full(op_.program(), {dtype, whole}, 0) : cast(reshape(stack(parts, 1), whole), dtype);
    };
    const Int width = element_count({{shape[1], queries_.extent(2), shape[3]}});
    Values outputs{by_step(answers, {width}, op_.input(kQueries).dtype()), cast(state, past.dtype())};
    if (op_.has_output(2)) outputs.push_back(by_step(states, pick(shape, {1, 2, 3}), past.dtype()));
    return outputs;
  }

 private:
  enum Input : std::uint8_t { kQueries, kKeys, kValues, kPast, kDecay, kBeta };

  Value heads_of(Input input, Int count) const {
    require_float(op_.input(input).type());
    return split_heads(cast(op_.input(input), DType::kFloat32), count);
  }

  static Value fitted(Value heads, const Shape& shape, std::string_view name) {
    require(broadcasts_to(heads.shape(), shape) && heads.extent(2) == shape[2],
            "{}, split into heads as {}, must broadcast to {} and have its sequence length", name, heads.shape(),
            shape);
    return heads;
  }

  // Either several queries share a state, or several states share a query and a key.
  void read_heads() {
    const Int asked = op_.int_attr("v_num_heads", 0);
    Value queries = heads_of(kQueries, op_.int_attr("q_num_heads"));
    keys_ = heads_of(kKeys, op_.int_attr("kv_num_heads"));
    values_ = heads_of(kValues, asked == 0 ? keys_.extent(1) : asked);
    const Int key_heads = keys_.extent(1);
    require(pick(queries.shape(), {0, 2, 3}) == pick(keys_.shape(), {0, 2, 3}) &&
                pick(values_.shape(), {0, 2}) == pick(keys_.shape(), {0, 2}) && keys_.extent(3) > 0 &&
                values_.extent(3) > 0 && values_.extent(1) % key_heads == 0 &&
                (asked == 0 ? queries.extent(1) % key_heads == 0 : queries.extent(1) == key_heads),
            "the queries {}, keys {} and values {}, as [batch, heads, sequence, head size], do not match",
            queries.shape(), keys_.shape(), values_.shape());
    const Int sharing = queries.extent(1) / key_heads;
    queries = repeat_each(queries, 1, values_.extent(1) / key_heads);
    keys_ = repeat_each(keys_, 1, values_.extent(1) / key_heads);
    const double scale = op_.float_attr("scale", 0);
    queries_ = reshape(queries, {keys_.extent(0), keys_.extent(1), sharing, keys_.extent(2), keys_.extent(3)}) *
               (scale == 0 ? 1 / std::sqrt(keys_.extent(3)) : scale);
  }

  Value updated(Value state, Int step) const {
    const auto now = [&](Value heads) { return slice(heads, 2, step, 1); };
    if (factors_) state = state * transposed(now(factors_));
    const Value change = rates_ ? now(rates_) * (now(values_) - matmul(now(keys_), state)) : now(values_);
    return state + transposed(now(keys_)) * change;
  }

  const Call& op_;
  Value queries_;  // [batch, states, queries of each, steps, depth], scaled
  Value keys_;     // this and the rest are [batch, states, steps, depth]
  Value values_;
  Value factors_;  // absent without decay
  Value rates_;    // absent without the delta rule
};

}  // namespace

void add_linear_attention(Ops& ops) {
  ops.add("CausalConvWithState", causal_convolution);
  ops.add("LinearAttention", [](const Call& op) { return LinearAttention(op).results(); });
}

}  // namespace flatrun::ops::onnx
