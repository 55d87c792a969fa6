#include <algorithm>
#include <cmath>

#include "tests/support/gradients.h"
#include "tests/support/rows.h"

namespace flatrun::test {
namespace {

constexpr int kSteps = 4;
constexpr int kBatch = 3;
constexpr int kFeatures = 5;
constexpr int kUnits = 2;

Row clipped(Row x, double limit) {
  for (double& value : x) value = limit > 0 ? std::clamp(value, -limit, limit) : value;
  return x;
}

// From the gates' arguments, the new h. `c` is updated.
Row lstm_step(const Row& z, Row& c, const Row& peepholes, double limit, double forget_bias = 0) {
  const auto gate = [&](int block, int peephole, double bias) {
    return sigmoid(part(z, block, kUnits) + c * part(peepholes, peephole, kUnits) + bias);
  };
  c = clipped(gate(1, 1, forget_bias) * c + gate(0, 0, 0) * std::tanh(part(z, 2, kUnits)), limit);
  return gate(3, 2, 0) * std::tanh(c);
}

// A time-first lstmLayer with all its inputs, of which those that `given` lacks are zeros or full lengths.
struct Layer {
  enum Input : std::uint8_t { kX, kWeights, kRecurrent, kBias, kLengths, kHidden, kCell, kPeepholes };

  Layer(int mode, unsigned optional) : direction(mode), given(optional << kBias | 7) {
    Random random(1);
    const auto parameter = [&](Shape shape) {
      if (direction >= 2) shape.insert(shape.begin(), 2);
      const double size = has(in.size()) ? 1 : 0;
      in.push_back(random.f64(shape, -size, size));
    };
    in.push_back(random.f64({kSteps, kBatch, kFeatures}));
    for (const Shape& shape : {Shape{kFeatures, 4 * kUnits}, {kUnits, 4 * kUnits}, {4 * kUnits}}) parameter(shape);
    in.push_back(has(kLengths) ? i32({kBatch}, {kSteps, 2, 0}) : i32({kBatch}, {kSteps, kSteps, kSteps}));
    for (const Shape& shape : {Shape{kBatch, kUnits}, {kBatch, kUnits}, {3 * kUnits}}) parameter(shape);
  }

  bool has(std::size_t input) const { return (given >> input & 1) != 0; }

  std::pair<Tensors, OpArguments> call(int layout, const Shape& order, double limit) const {
    Tensors inputs{permuted(in[kX], order)};
    OpArguments arguments{{layout, direction, 2, 0, 0}, {limit}};
    for (std::size_t i = kWeights; i < in.size(); ++i) {
      if (has(i)) inputs.push_back(in[i]);
      if (i >= kBias) arguments.bools.push_back(has(i));
    }
    arguments.bools.resize(8, true);
    return {inputs, arguments};
  }

  Tensors one_direction(int side, double limit) const {
    const auto of = [&](Input input) { return part(row(in[input]), side, in[input].size() / (direction < 2 ? 1 : 2)); };
    std::vector sequence(kSteps * kBatch, Row(kUnits));
    std::vector last_h(kBatch, Row(kUnits));
    std::vector last_c(kBatch, Row(kUnits));
    for (int sample = 0; sample < kBatch; ++sample) {
      Row h = part(of(kHidden), sample, kUnits);
      Row c = part(of(kCell), sample, kUnits);
      const auto length = static_cast<int>(numbers(in[kLengths])[sample]);
      for (int step = 0; step < length; ++step) {
        const int time = direction == 1 ? kSteps - 1 - step : side == 1 ? length - 1 - step : step;
        const Row x = part(row(in[kX]), time * kBatch + sample, kFeatures);
        h = lstm_step(times(x, of(kWeights)) + times(h, of(kRecurrent)) + of(kBias), c, of(kPeepholes), limit);
        sequence[time * kBatch + sample] = last_h[sample] = h;
        last_c[sample] = c;
      }
    }
    return {joined({kSteps, kBatch, kUnits}, sequence), joined({kBatch, kUnits}, last_h),
            joined({kBatch, kUnits}, last_c)};
  }

  Tensors expected(double limit) const {
    Tensors f = one_direction(0, limit);
    if (direction < 2) return f;
    const Tensors b = one_direction(1, limit);
    const auto stacked = [&](int result, int axis) { return op("stack", {f[result], b[result]}, {.ints = {axis}}); };
    const Tensors merged{op("add", {f[0], b[0]}), op("concat", {f[0], b[0]}, {.ints = {2}}), stacked(0, 1)};
    return {merged[direction - 2], stacked(1, 0), stacked(2, 0)};
  }

  int direction;
  unsigned given;
  Tensors in;
};

// One step of one unit whose gates all have the argument `z`.
Tensors single_step(double z, const OpArguments& arguments) {
  return evaluate("lstmLayer", {f64({1, 1, 1}, {z}), f64({1, 4}, {1, 1, 1, 1}), f64({1, 4}, {0, 0, 0, 0})}, arguments);
}

}  // namespace

TEST_CASE("lstmLayer follows its formula in every direction and layout, with any of its optional inputs") {
  const std::vector<Shape> orders{{0, 1, 2}, {1, 0, 2}, {1, 2, 0}};
  for (int direction = 0; direction <= 4; ++direction) {
    for (unsigned optional = 0; optional < 32; ++optional) {
      const int layout = direction == 4 ? 3 : static_cast<int>(optional % 3);
      const double limit = optional % 5 < 2 ? 0.3 : 0;
      CAPTURE(direction, optional, layout, limit);
      const Layer layer(direction, optional);
      const auto [inputs, arguments] = layer.call(layout, orders[layout % 3], limit);
      const Tensors found = evaluate("lstmLayer", inputs, arguments);
      const Tensors expected = layer.expected(limit);
      check_close(found.at(0), direction == 4 ? expected[0] : permuted(expected[0], orders[layout]), 1e-12);
      check_close(found.at(1), expected[1], 1e-12);
      check_close(found.at(2), expected[2], 1e-12);
    }
  }
}

TEST_CASE("lstmLayer packs the parameters of its activations, and gives only the results asked for") {
  const std::vector last_h_and_c{false, false, false, false, false, false, true, true};
  // The gates are 2z + 1, the candidate is a leaky ReLU, and the output is an ELU.
  const Tensors found = single_step(-1, {{0, 0, 3, 4, 8}, {0, 2, 1, -0.5, 4}, last_h_and_c});
  REQUIRE(found.size() == 2);
  check_close(found[0], f64({1, 1}, {-4 * std::expm1(-0.5)}));
  check_close(found[1], f64({1, 1}, {-0.5}));
}

TEST_CASE("lstmLayer refuses bad arguments") {
  const std::vector sequence{false, false, false, false, false, true, false, false};
  check_error([&] { single_step(0, {{4, 0, 2, 0, 0}, {0}, sequence}); }, "the layout must be");
  check_error([&] { single_step(0, {{0, 5, 2, 0, 0}, {0}, sequence}); }, "the direction must be");
  check_error([&] { single_step(0, {{0, 0, 11, 0, 0}, {0}, sequence}); }, "the activation must be");
  check_error([&] { single_step(0, {{0, 0, 2, 0, 0}, {-1}, sequence}); }, "must not be negative");
  check_error([&] { single_step(0, {{0, 2, 2, 0, 0}, {0}, sequence}); }, "weights must have shape");
  check_error([&] { single_step(0, {{0, 0, 2, 0, 0}, {0}, std::vector(8, false)}); }, "ask for no output");
}

TEST_CASE("lstmLayer_bp is the gradient in every direction and layout, from any of the results") {
  const std::vector<Shape> orders{{0, 1, 2}, {1, 0, 2}, {1, 2, 0}};
  for (int trial = 0; trial < 10; ++trial) {
    const int direction = trial % 5;
    const int layout = direction == 4 ? 3 : trial % 3;
    CAPTURE(trial);
    auto [inputs, arguments] =
        Layer(direction, trial < 5 ? 31 : 3 * trial).call(layout, orders[layout % 3], trial % 2 * 0.3);
    if (trial >= 5) arguments.bools[5 + trial % 3] = false;
    check_gradients("lstmLayer", inputs, arguments);
  }
}

TEST_CASE("lstmLayerCell is one step of lstmLayer, and has a gradient for every activation") {
  Random random(2);
  for (int id = 0; id <= 10; ++id) {
    CAPTURE(id);
    const bool is_full = id % 2 == 0;
    const Shape state = id % 3 == 0 ? Shape{kUnits} : Shape{1, kUnits};
    Tensors in{random.f64(state), random.f64({kUnits, 8}), random.f64({kUnits, 8}), random.f64(state),
               random.f64(state)};
    Tensors as_layer{in[0].reshaped({1, 1, kUnits}), in[1], in[2], in[3].reshaped({1, kUnits}),
                     in[4].reshaped({1, kUnits})};
    if (is_full) {
      as_layer.insert(as_layer.begin() + 3, *in.insert(in.begin() + 3, random.f64({8})));
      as_layer.push_back(in.emplace_back(random.f64({6})));
    }
    const OpArguments arguments{{id, id, id}, {0, -0.5, -0.75, -1.5, 0.25, 0.5, 2}, {is_full, is_full}};
    const Tensors expected =
        evaluate("lstmLayer", as_layer,
                 {{0, 0, id, id, id}, arguments.floats, {is_full, false, true, true, is_full, false, true, true}});
    const Tensors found = evaluate("lstmLayerCell", in, arguments);
    for (const int result : {0, 1}) check_close(found.at(result), expected[result].reshaped(state), 1e-12);
    check_gradients([&](const Tensors& x) { return Tensors{evaluate("lstmLayerCell", x, arguments)[0]}; },
                    [&](Tensors x, const Tensors& gradients) {
                      x.push_back(gradients[0]);
                      return evaluate("lstmLayerCellBp", x, arguments);
                    },
                    in);
  }
}

TEST_CASE("lstm repeats lstmCell, with or without a projection") {
  Random random(3);
  Tensors in;
  for (const Shape& shape :
       {Shape{kSteps, 1, 3}, {1, kUnits}, {1, kUnits}, {3, 8}, {kUnits, 8}, {6}, {kUnits, kUnits}, {8}}) {
    in.push_back(random.f64(shape, -2, 2));
  }
  for (const int projects : {0, 1}) {
    std::vector h{row(in[1])};
    std::vector c{row(in[2])};
    for (int step = 0; step < kSteps; ++step) {
      const Row z = times(part(row(in[0]), step, 3), row(in[3])) + times(h.back(), row(in[4])) + row(in[7]);
      const Row output = lstm_step(z, c.emplace_back(c.back()), row(in[5]), 0.5, 1);
      h.push_back(projects == 1 ? clipped(times(output, row(in[6])), 0.2) : output);
    }
    const Tensors found = evaluate("lstm", in, {{1, projects}, {0.5, 0.2, 1}});
    check_close(found.at(0), joined({kSteps, 1, kUnits}, {h.begin() + 1, h.end()}), 1e-12);
    check_close(found.at(1), joined({kSteps, 1, kUnits}, {c.begin() + 1, c.end()}), 1e-12);
  }
}

TEST_CASE("lstmBlock and its cell give every gate, in every layout") {
  Random random(4);
  Tensors in;
  for (const Shape& shape :
       {Shape{kSteps, 1, kUnits}, {1, kUnits}, {1, kUnits}, {2 * kUnits, 8}, {kUnits}, {kUnits}, {kUnits}, {8}}) {
    in.push_back(random.f64(shape, -2, 2));
  }
  std::vector<std::vector<Row>> expected(7);
  Row c = row(in[1]);
  Row y = row(in[2]);
  for (int step = 0; step < kSteps; ++step) {
    const Row m =
        times(part(row(in[0]), step, kUnits), part(row(in[3]), 0, 16)) + times(y, part(row(in[3]), 1, 16)) + row(in[7]);
    const Row input = sigmoid(part(m, 0, kUnits) + c * row(in[4]));
    const Row candidate = std::tanh(part(m, 1, kUnits));
    const Row forget = sigmoid(part(m, 2, kUnits) + c * row(in[5]) + 1.0);
    c = clipped(candidate * input + forget * c, 0.6);
    const Row output = sigmoid(part(m, 3, kUnits) + c * row(in[6]));
    y = output * std::tanh(c);
    for (int i = 0; const Row& result : {input, c, forget, output, candidate, Row(std::tanh(c)), y})
      expected[i++].push_back(result);
  }
  for (int layout = 0; const Shape& order : {Shape{0, 1, 2}, {1, 2, 0}, {1, 0, 2}}) {
    Tensors inputs{i64({}, {1}), permuted(in[0], order)};
    inputs.insert(inputs.end(), in.begin() + 1, in.end());
    const Tensors found = evaluate("lstmBlock", inputs, {{1, layout++}, {1, 0.6}});
    for (int i = 0; i < 7; ++i)
      check_close(found.at(i), permuted(joined({kSteps, 1, kUnits}, expected[i]), order), 1e-12);
    check_refused("lstmBlock", inputs, {{1, 3}, {1, 0}}, "the layout must be");
  }
  in[0] = joined({1, kUnits}, {part(row(in[0]), 0, kUnits)});
  const Tensors first = evaluate("lstmBlockCell", in, {{1}, {1, 0.6}});
  for (int i = 0; i < 7; ++i) check_close(first.at(i), joined({1, kUnits}, {expected[i][0]}), 1e-12);
}

TEST_CASE("lstmCell applies its peepholes, forget bias, projection and clips") {
  Random random(1);
  Tensors in;
  for (const Shape& shape : {Shape{1, 3}, {1, 3}, {1, kUnits}, {3, 8}, {3, 8}, {6}, {kUnits, 3}, {8}}) {
    in.push_back(random.f64(shape, -2, 2));
  }
  const Row z = times(row(in[0]), row(in[3])) + times(row(in[1]), row(in[4])) + row(in[7]);
  for (const int peepholes : {0, 1}) {
    Row c = row(in[2]);
    const Row h = clipped(times(lstm_step(z, c, row(in[5]) * peepholes, 0.5, 1), row(in[6])), 0.2);
    const Tensors found = evaluate("lstmCell", in, {{peepholes, 1}, {0.5, 0.2, 1}});
    check_close(found.at(0), joined({1, 3}, {h}), 1e-12);
    check_close(found.at(1), joined({1, kUnits}, {c}), 1e-12);
  }
  check_refused("lstmCell", in, {{0, 0}, {0, 0, 0}}, "h must have shape");
}

}  // namespace flatrun::test
