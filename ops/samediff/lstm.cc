#include <array>
#include <cmath>

#include "ops/primitives/recurrent.h"
#include "ops/samediff/call.h"
#include "ops/samediff/operands.h"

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

class LstmLayer {
 public:
  explicit LstmLayer(const Call& op) : layout_(op.int_arg(0)), direction_(op.int_arg(1)) {
    require(layout_ >= kTimeFirst && layout_ <= kTimeFirstWithDirections, "the layout must be 0 to 3, found {}",
            layout_);
    require(direction_ >= kForward && direction_ <= kBothStacked, "the direction must be 0 to 4, found {}", direction_);
    require(op.input(0).rank() == 3, "the input must have rank 3, found {}", op.input(0).shape());
    x_ = transpose(op.input(0), to_time_first());
    weights_ = op.input(1);
    recurrent_ = op.input(2);
    std::size_t next_input = 3;
    for (std::size_t flag = 0; Value* optional : {&bias_, &lengths_, &hidden_, &cell_, &peepholes_}) {
      if (op.bool_arg(flag++)) *optional = op.input(next_input++);
    }
    std::size_t next_float = 1;
    cells_.gate = read_activation(op, op.int_arg(2), next_float);
    cells_.candidate = read_activation(op, op.int_arg(3), next_float);
    cells_.output = read_activation(op, op.int_arg(4), next_float);
    cells_.cell_clip = op.float_arg(0);
    require(cells_.cell_clip >= 0, "the cell clip must not be negative, found {}", cells_.cell_clip);
  }

  // The sequence, the last h and the last c.
  Values results() const {
    if (!is_bidirectional()) {
      const Values only = run(0, direction_ == kBackward);
      return {from_time_first(only[0]), only[1], only[2]};
    }
    const Values forward = run(0, false);
    const Values backward = run(1, true);
    return {merge(forward[0], backward[0]), stack({forward[1], backward[1]}, 0), stack({forward[2], backward[2]}, 0)};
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

  // One direction's share of a parameter, or zeros if it is absent.
  Value parameter(Value given, Int side, const Shape& shape, std::string_view what) const {
    if (!given) return full(x_.program(), {x_.dtype(), shape}, 0);
    const Shape expected = is_bidirectional() ? join({2}, shape) : shape;
    require(given.shape() == expected, "{} must have shape {}, found {}", what, expected, given.shape());
    return cast(is_bidirectional() ? take(given, 0, side) : given, x_.dtype());
  }

  Values run(Int side, bool reverse) const {
    const Int steps = x_.extent(0);
    const Int batch = x_.extent(1);
    const Int units = recurrent_.extent(-2);
    const Value lengths = lengths_ ? reshape(cast(lengths_, DType::kInt64), {batch})
                                   : full(x_.program(), {DType::kInt64, {batch}}, static_cast<double>(steps));
    // A lone backward pass covers the tail of a short sequence, not its head.
    const Value time = unsqueeze(iota(x_.program(), steps), {1});
    const Value active = direction_ == kBackward ? time >= steps - lengths : time < lengths;

    Lstm cells = cells_;
    cells.reverse = reverse;
    Values out = x_.program().emit(
        cells, {matmul(x_, parameter(weights_, side, {x_.extent(2), 4 * units}, "the input weights")) +
                    parameter(bias_, side, {4 * units}, "the bias"),
                parameter(recurrent_, side, {units, 4 * units}, "the recurrent weights"),
                parameter(hidden_, side, {batch, units}, "the initial h"), active,
                parameter(cell_, side, {batch, units}, "the initial c"),
                parameter(peepholes_, side, {3 * units}, "the peepholes")});
    if (!lengths_) return out;
    const Value has_steps = unsqueeze(lengths > 0, {1});
    return {out[0], where(has_steps, out[1], 0), where(has_steps, out[2], 0)};
  }

  Int layout_;
  Int direction_;
  Lstm cells_;
  Value x_, weights_, recurrent_, bias_, lengths_, hidden_, cell_, peepholes_;
};

Values lstm_layer(const Call& op) {
  constexpr std::size_t kFirstOutputFlag = 5;
  Values wanted;
  for (std::size_t flag = kFirstOutputFlag; const Value result : LstmLayer(op).results()) {
    if (op.bool_arg(flag++)) wanted.push_back(result);
  }
  require(!wanted.empty(), "bool arguments 5 to 7 ask for no output");
  return wanted;
}

Value clipped(Value x, double limit) { return limit > 0 ? clip(x, -limit, limit) : x; }

// Inputs: x, h, c, the input weights, the recurrent weights, the peepholes, the projection, the bias.
Values lstm_cell(const Call& op) {
  const bool has_peepholes = op.int_arg(0) != 0;
  const bool has_projection = op.int_arg(1) != 0;
  const Value x = float_input(op, 0, 2, "the input");
  const Int units = op.input(2).extent(-1);
  const Int outputs = has_projection ? op.input(1).extent(-1) : units;
  const Value h = shaped_input(op, 1, {x.extent(0), outputs}, "h");
  const Value c = shaped_input(op, 2, {x.extent(0), units}, "c");
  const Value projected = matmul(x, shaped_input(op, 3, {x.extent(1), 4 * units}, "the input weights")) +
                          shaped_input(op, 7, {4 * units}, "the bias");
  const Values z =
      split_evenly(projected + matmul(h, shaped_input(op, 4, {outputs, 4 * units}, "the recurrent weights")), 1, 4);
  const auto gate = [&](Value logits, Value cell, Int peephole) {
    if (!has_peepholes) return sigmoid(logits);
    return sigmoid(logits +
                   cell * slice(shaped_input(op, 5, {3 * units}, "the peepholes"), 0, peephole * units, units));
  };
  const Value cell = clipped(gate(z[1] + op.float_arg(2), c, 1) * c + gate(z[0], c, 0) * tanh(z[2]), op.float_arg(0));
  const Value output = gate(z[3], cell, 2) * tanh(cell);
  if (!has_projection) return {output, cell};
  const Value projection = shaped_input(op, 6, {units, outputs}, "the projection");
  return {clipped(matmul(output, projection), std::abs(op.float_arg(1))), cell};
}

}  // namespace

void add_lstm(Ops& ops) {
  ops.add("lstmLayer", lstm_layer);
  ops.add("lstmCell", lstm_cell);
}

}  // namespace flatrun::ops::samediff
