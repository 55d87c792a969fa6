// lstmLayer, its cell, and their gradients.
#include <array>

#include "ops/samediff/gradients.h"
#include "ops/samediff/lstm_pass.h"
#include "ops/samediff/operands.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

enum Layout : std::uint8_t { kTimeFirst, kBatchFirst, kTimeLast, kTimeFirstWithDirections };
enum Direction : std::uint8_t { kForward, kBackward, kBothSummed, kBothJoined, kBothStacked };

// The float arguments are packed: an activation takes as many as it has parameters, from `next` on.
Unary read_activation(const Call& op, Int id, std::size_t& next) {
  using enum UnaryOp;
  struct Choice {
    Unary function;
    int parameters = 0;
  };
  static constexpr auto kChoices = std::to_array<Choice>({
      {{kTanh}},
      {{kRelu}},
      {{kSigmoid}},
      {{kAffine}, 2},
      {{kLeakyRelu}, 1},
      {{kThresholdedRelu}, 1},
      {{kScaledTanh}, 2},
      {{kHardSigmoid, 0.2, 0.5}},
      {{kElu}, 1},
      {{kSoftsign}},
      {{kSoftplus}},
  });
  require(id >= 0 && id < std::ssize(kChoices), "the activation must be 0 to 10, found {}", id);
  auto [function, parameters] = kChoices[id];
  if (parameters > 0) function.alpha = static_cast<float>(op.float_arg(next++));
  if (parameters > 1) function.beta = static_cast<float>(op.float_arg(next++));
  return function;
}

// The ids of the activations start at integer argument `first`.
Lstm read_cells(const Call& op, std::size_t first) {
  Lstm cells{.cell_clip = op.float_arg(0)};
  require(cells.cell_clip >= 0, "the cell clip must not be negative, found {}", cells.cell_clip);
  std::size_t next_float = 1;
  for (Unary* function : {&cells.activations.gate, &cells.activations.candidate, &cells.activations.output}) {
    *function = read_activation(op, op.int_arg(first++), next_float);
  }
  return cells;
}

class LstmLayer {
 public:
  explicit LstmLayer(const Call& op) : layout_(op.int_arg(0)), direction_(op.int_arg(1)), cells_(read_cells(op, 2)) {
    require(layout_ >= kTimeFirst && layout_ <= kTimeFirstWithDirections, "the layout must be 0 to 3, found {}",
            layout_);
    require(direction_ >= kForward && direction_ <= kBothStacked, "the direction must be 0 to 4, found {}", direction_);
    require(op.input(0).rank() == 3, "the input must have rank 3, found {}", op.input(0).shape());
    x_ = transpose(op.input(0), to_time_first());
    weights_ = op.input(1);
    recurrent_ = op.input(2);
    for (std::size_t flag = 0; Value* optional : {&bias_, &lengths_, &hidden_, &cell_, &peepholes_}) {
      if (op.bool_arg(flag++)) *optional = op.input(input_count_++);
    }
    if (lengths_) lengths_ = reshape(cast(lengths_, DType::kInt64), {x_.extent(1)});
  }

  std::size_t input_count() const { return input_count_; }

  // The sequence, the last h and the last c.
  Values results() const {
    const Values first = pass(0).run();
    if (!is_bidirectional()) return {from_time_first(first[0]), unless_empty(first[1]), unless_empty(first[2])};
    const Values second = pass(1).run();
    return {merge(first[0], second[0]), unless_empty(stack({first[1], second[1]}, 0)),
            unless_empty(stack({first[2], second[2]}, 0))};
  }

  // From a gradient for each of those results, one for each input.
  Values gradients(const Values& of_results) const {
    const auto of_side = [&](Int side) {
      const auto state = [&](Value both) { return unless_empty(is_bidirectional() ? take(both, 0, side) : both); };
      return pass(side).gradients({unmerge(of_results[0], side), state(of_results[1]), state(of_results[2])});
    };
    Values all = of_side(0);
    if (is_bidirectional()) {
      const Values second = of_side(1);
      all[0] = all[0] + second[0];
      for (std::size_t i = 1; i < all.size(); ++i) all[i] = stack({all[i], second[i]}, 0);
    }
    Values given{from_time_first(all[0]), all[1], all[2]};
    if (bias_) given.push_back(all[3]);
    if (lengths_) given.push_back(full_like(lengths_, 0));
    if (hidden_) given.push_back(all[4]);
    if (cell_) given.push_back(all[5]);
    if (peepholes_) given.push_back(all[6]);
    return given;
  }

 private:
  bool is_bidirectional() const { return direction_ >= kBothSummed; }

  Ints to_time_first() const {
    if (layout_ == kBatchFirst) return {1, 0, 2};
    return layout_ == kTimeLast ? Ints{2, 0, 1} : Ints{0, 1, 2};
  }

  Value from_time_first(Value sequence) const { return transpose(sequence, inverse_permutation(to_time_first())); }

  Value merge(Value forward, Value backward) const {
    if (direction_ == kBothStacked) return stack({forward, backward}, 1);
    return from_time_first(direction_ == kBothSummed ? forward + backward : concat({forward, backward}, 2));
  }

  // One direction's share of the sequence's gradient.
  Value unmerge(Value gradient, Int side) const {
    if (direction_ == kBothStacked) return take(gradient, 1, side);
    const Value time_first = transpose(gradient, to_time_first());
    return direction_ == kBothJoined ? split_evenly(time_first, 2, 2)[side] : time_first;
  }

  // A sample of no steps has last states of 0.
  Value unless_empty(Value state) const { return lengths_ ? where(unsqueeze(lengths_ > 0, {1}), state, 0) : state; }

  // One direction's share of a parameter, or zeros if it is absent.
  Value parameter(Value given, Int side, const Shape& shape, std::string_view what) const {
    if (!given) return full(x_.program(), {x_.dtype(), shape}, 0);
    const Shape expected = is_bidirectional() ? join({2}, shape) : shape;
    require(given.shape() == expected, "{} must have shape {}, found {}", what, expected, given.shape());
    return cast(is_bidirectional() ? take(given, 0, side) : given, x_.dtype());
  }

  LstmPass pass(Int side) const {
    const Int batch = x_.extent(1);
    const Int units = recurrent_.extent(-2);
    Lstm cells = cells_;
    cells.reverse = side == 1 || direction_ == kBackward;
    const Value active = active_steps(x_, lengths_);
    return {x_, parameter(weights_, side, {x_.extent(2), 4 * units}, "the input weights"),
            parameter(recurrent_, side, {units, 4 * units}, "the recurrent weights"),
            parameter(bias_, side, {4 * units}, "the bias"), parameter(hidden_, side, {batch, units}, "the initial h"),
            parameter(cell_, side, {batch, units}, "the initial c"),
            parameter(peepholes_, side, {3 * units}, "the peepholes"),
            // A lone backward pass covers the tail of a short sequence, not its head.
            direction_ == kBackward ? flip(active, {0}) : active, cells};
  }

  Int layout_;
  Int direction_;
  Lstm cells_;
  std::size_t input_count_ = 3;
  Value x_, weights_, recurrent_, bias_, lengths_, hidden_, cell_, peepholes_;
};

constexpr std::size_t kFirstOutputFlag = 5;

Values lstm_layer(const Call& op) {
  Values wanted;
  for (std::size_t flag = kFirstOutputFlag; const Value result : LstmLayer(op).results()) {
    if (op.bool_arg(flag++)) wanted.push_back(result);
  }
  require(!wanted.empty(),
          "bool arguments 5 to 7 ask for no output: set one, for the sequence, the last h or the last c");
  return wanted;
}

Values lstm_layer_bp(const Call& op) {
  const LstmLayer layer(op);
  std::size_t next = layer.input_count();
  Values given;
  for (std::size_t flag = kFirstOutputFlag; const Value result : layer.results()) {
    given.push_back(op.bool_arg(flag++) ? shaped_input(op, next++, result.shape(), "a gradient")
                                        : full_like(result, 0));
  }
  require(next > layer.input_count(), "bool arguments 5 to 7 give no gradient");
  return like_inputs(op, layer.gradients(given));
}

// Inputs: x, the input weights, the recurrent weights, perhaps the bias, h, c, perhaps the peepholes.
struct LayerCell {
  explicit LayerCell(const Call& op)
      : has_bias(op.bool_arg(0)), has_peepholes(op.bool_arg(1)), states(has_bias ? 4 : 3) {
    const Value x = float_input(op, 0, op.input(0).rank() == 1 ? 1 : 2, "the input");
    const Int units = op.input(2).extent(0);
    const auto optional = [&](bool given, std::size_t index, Int size, std::string_view what) {
      return given ? shaped_input(op, index, {size}, what) : full(op.program(), {x.dtype(), {size}}, 0);
    };
    state = x.rank() == 1 ? Shape{units} : Shape{x.extent(0), units};
    pass = {with_rank(x, 3),
            shaped_input(op, 1, {x.extent(-1), 4 * units}, "the input weights"),
            shaped_input(op, 2, {units, 4 * units}, "the recurrent weights"),
            optional(has_bias, 3, 4 * units, "the bias"),
            with_rank(shaped_input(op, states, state, "h"), 2),
            with_rank(shaped_input(op, states + 1, state, "c"), 2),
            optional(has_peepholes, states + 2, 3 * units, "the peepholes"),
            active_steps(with_rank(x, 3)),
            read_cells(op, 0)};
  }

  bool has_bias;
  bool has_peepholes;
  std::size_t states;  // the input that is h
  Shape state;
  LstmPass pass;
};

Values lstm_layer_cell(const Call& op) {
  const LayerCell cell(op);
  const Values results = cell.pass.run();
  return {like(op.input(cell.states), results[1]), like(op.input(cell.states + 1), results[2])};
}

Values lstm_layer_cell_bp(const Call& op) {
  const auto [has_bias, has_peepholes, states, state, pass] = LayerCell(op);
  const Value gradient = shaped_input(op, states + (has_peepholes ? 3 : 2), state, "the gradient");
  const Value none = full_like(pass.hidden, 0);
  Values gradients = pass.gradients({with_rank(gradient, 3), none, none});
  if (!has_peepholes) gradients.pop_back();
  if (!has_bias) gradients.erase(gradients.begin() + 3);
  return like_inputs(op, gradients);
}

}  // namespace

void add_lstm_layer(Ops& ops) {
  ops.add("lstmLayer", lstm_layer);
  ops.add("lstmLayer_bp", lstm_layer_bp);
  ops.add("lstmLayerCell", lstm_layer_cell);
  ops.add("lstmLayerCellBp", lstm_layer_cell_bp);
}

}  // namespace flatrun::ops::samediff
