#include "tests/support/gradients.h"
#include "tests/support/rows.h"

namespace flatrun::test {
namespace {

constexpr int kSteps = 4;
constexpr int kBatch = 3;
constexpr int kFeatures = 5;

Tensors random_tensors(std::uint64_t seed, const std::vector<Shape>& shapes) {
  Random random(seed);
  Tensors tensors;
  for (const Shape& shape : shapes) tensors.push_back(random.f64(shape));
  return tensors;
}

// One direction of a plain RNN.
struct Direction {
  Direction(std::uint64_t seed, int count)
      : units(count), in(random_tensors(seed, {{kFeatures, units}, {units, units}, {2 * units}, {kBatch, units}})) {}

  Tensors run(const Tensor& x, const Tensor& lengths, bool reverse) const {
    std::vector sequence(kSteps * kBatch, Row(units));
    std::vector<Row> last;
    const Row bias = part(row(in[2]), 0, units) + part(row(in[2]), 1, units);
    for (int sample = 0; sample < kBatch; ++sample) {
      Row h = part(row(in[3]), sample, units);
      const auto length = static_cast<int>(numbers(lengths)[sample]);
      for (int step = 0; step < length; ++step) {
        const int at = (reverse ? length - 1 - step : step) * kBatch + sample;
        h = std::tanh(times(part(row(x), at, kFeatures), row(in[0])) + times(h, row(in[1])) + bias);
        sequence[at] = h;
      }
      last.push_back(h);
    }
    return {joined({kSteps, kBatch, units}, sequence), joined({kBatch, units}, last)};
  }

  int units;
  Tensors in;  // the weights, the recurrent weights, the biases, the initial h
};

const Tensor& sequence_input() {
  static const Tensor x = Random(1).f64({kSteps, kBatch, kFeatures});
  return x;
}

}  // namespace

TEST_CASE("a plain RNN stops at each sample's length, in either layout") {
  const Tensor& x = sequence_input();
  const Tensor lengths = i32({kBatch}, {4, 2, 0});
  const Direction rnn(2, 2);
  const Tensors expected = rnn.run(x, lengths, false);
  const Tensors found = evaluate("static_rnn", {x, rnn.in[0], rnn.in[1], rnn.in[2], rnn.in[3], lengths});
  check_close(found.at(0), expected[0], 1e-12);
  check_close(found.at(1), expected[1], 1e-12);
  const Tensors batch_first =
      evaluate("dynamic_rnn", {permuted(x, {1, 0, 2}), rnn.in[0], rnn.in[1], rnn.in[2], rnn.in[3], lengths});
  check_close(batch_first[0], permuted(expected[0], {1, 0, 2}), 1e-12);
}

TEST_CASE("a lone optional input of an RNN is the initial h or the lengths, by its rank") {
  const Tensor& x = sequence_input();
  Direction rnn(2, 2);
  const auto run = [&](const Tensor& last) {
    return evaluate("static_rnn", {x, rnn.in[0], rnn.in[1], rnn.in[2], last});
  };
  check_close(run(rnn.in[3])[0], rnn.run(x, i32({kBatch}, {4, 4, 4}), false)[0]);
  rnn.in[3] = joined({kBatch, 2}, {Row(kBatch * 2)});
  const Tensor lengths = i64({kBatch}, {1, 3, 2});
  check_close(run(lengths)[0], rnn.run(x, lengths, false)[0]);
  check_error([&] { run(i32({1}, {1})); }, "a length for each of 3 samples");
  check_error([&] { run(rnn.in[1]); }, "the initial h must have shape");
}

TEST_CASE("the directions of a bidirectional RNN may differ in size") {
  const Tensor& x = sequence_input();
  const Tensor lengths = i32({kBatch}, {3, 4, 0});
  const Direction f(2, 2);
  const Direction b(3, 3);
  const Tensors inputs{x, f.in[0], f.in[1], f.in[2], b.in[0], b.in[1], b.in[2], f.in[3], b.in[3], lengths};
  const Tensors forward = f.run(x, lengths, false);
  const Tensors backward = b.run(x, lengths, true);
  const Tensors apart = evaluate("dynamic_bidirectional_rnn", inputs, {.ints = {1}});
  for (std::size_t i = 0; const Tensor& expected : {forward[0], backward[0], forward[1], backward[1]}) {
    check_close(apart.at(i++), expected, 1e-12);
  }
  const Tensors together = evaluate("static_bidirectional_rnn", inputs);
  check_close(together.at(0), op("concat", {forward[0], backward[0]}, {.ints = {2}}), 1e-12);
  check_close(together.at(2), backward[1], 1e-12);
}

TEST_CASE("an RNN of no steps hands its initial h back") {
  const Direction rnn(2, 2);
  const Tensor x = f64({0, kBatch, kFeatures}, {});
  check_equal(evaluate("static_rnn", {x, rnn.in[0], rnn.in[1], rnn.in[2], rnn.in[3]})[1], rnn.in[3]);
}

TEST_CASE("gruCell resets h before the product") {
  const Tensors in = random_tensors(1, {{1, 3}, {1, 2}, {5, 4}, {5, 2}, {4}, {2}});
  const Row h = row(in[1]);
  const auto after_x = [&](const Row& state) { return row(joined({5}, {row(in[0]), state})); };
  const Row gates = sigmoid(times(after_x(h), row(in[2])) + row(in[4]));
  const Row reset = part(gates, 0, 2);
  const Row update = part(gates, 1, 2);
  const Row candidate = std::tanh(times(after_x(reset * h), row(in[3])) + row(in[5]));
  const Tensors found = evaluate("gruCell", in);
  for (std::size_t i = 0;
       const Row& expected : {reset, update, candidate, Row(update * h + (1 - update) * candidate)}) {
    check_close(found.at(i++), joined({1, 2}, {expected}), 1e-12);
  }
  check_refused("gruCell", {in[0], in[1], in[3], in[2], in[4], in[5]}, {}, "the gate weights must have shape");
}

TEST_CASE("gruCell_bp is the gradient of all four results") {
  check_gradients("gruCell", random_tensors(1, {{2, 3}, {2, 2}, {5, 4}, {5, 2}, {4}, {2}}));
}

TEST_CASE("gru resets h after the product") {
  const Tensors in = random_tensors(1, {{kSteps, kBatch, kFeatures}, {kBatch, 2}, {kFeatures, 6}, {2, 6}, {6}});
  std::vector<Row> sequence;
  for (int at = 0; at < kSteps * kBatch; ++at) {
    const Row h = at < kBatch ? part(row(in[1]), at, 2) : sequence[at - kBatch];
    const Row p = times(part(row(in[0]), at, kFeatures), row(in[2])) + row(in[4]);
    const Row q = times(h, row(in[3]));
    const Row update = sigmoid(part(p + q, 1, 2));
    const Row candidate = std::tanh(part(p, 2, 2) + sigmoid(part(p + q, 0, 2)) * part(q, 2, 2));
    sequence.emplace_back(update * h + (1 - update) * candidate);
  }
  check_close(op("gru", in), joined({kSteps, kBatch, 2}, sequence), 1e-12);
  check_refused("gru", {in[1], in[1], in[2], in[3], in[4]}, {}, "must have rank 3");
}

TEST_CASE("gru_bp is the gradient through time") {
  check_gradients("gru", random_tensors(1, {{4, 2, 2}, {2, 3}, {2, 9}, {3, 9}, {9}}));
}

}  // namespace flatrun::test
