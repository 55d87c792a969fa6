#include "tests/support/gradients.h"
#include "tests/support/rows.h"

namespace flatrun::test {
namespace {

constexpr int kSteps = 3;
constexpr int kUnits = 4;

Tensors random_tensors(std::uint64_t seed, const std::vector<Shape>& shapes) {
  Random random(seed);
  Tensors tensors;
  for (const Shape& shape : shapes) tensors.push_back(random.f64(shape));
  return tensors;
}

// h and c of one sample's feature, from its projections at each step. `in` has x, w, b, c0 and the mask.
template <class Projection>
std::pair<Row, Row> one_feature(const Tensors& in, int unit, const Row& x, const Projection& projection, double gain,
                                bool reverse) {
  std::pair result{Row(kSteps), Row(kSteps)};
  double cell = row(in[3])[unit];
  for (int step = 0; step < kSteps; ++step) {
    const int time = reverse ? kSteps - 1 - step : step;
    const Row gates =
        sigmoid(Row{projection(time, 1) + row(in[2])[unit], projection(time, 2) + row(in[2])[kUnits + unit]});
    result.second[time] = cell = gates[0] * cell + (1 - gates[0]) * projection(time, 0);
    result.first[time] = gates[1] * gain * std::tanh(cell) + (1 - gates[1]) * x[time] * row(in[4])[unit];
  }
  return result;
}

// h and the last c of each feature are what the gradient ops take gradients for. They get all of c too.
Tensors backward(const std::string& name, Tensors in, const Tensors& gradients) {
  in.insert(in.begin() + 4, {evaluate(name, in)[1], gradients[1], gradients[0]});
  return evaluate(name + "_bp", in);
}

Tensor summed(const Tensor& x) { return op("reduce_sum", {x}, {.ints = {0}}); }

}  // namespace

TEST_CASE("sruCell mixes its cell with its input") {
  const Tensors in = random_tensors(1, {{1, 2}, {1, 2}, {2, 6}, {4}});
  const Row z = times(row(in[0]), row(in[2]));
  const Row forget = sigmoid(part(z, 1, 2) + part(row(in[3]), 0, 2));
  const Row reset = sigmoid(part(z, 2, 2) + part(row(in[3]), 1, 2));
  const Row cell = forget * row(in[1]) + (1 - forget) * part(z, 0, 2);
  const Tensors found = evaluate("sruCell", in);
  check_close(found.at(0), joined({1, 2}, {reset * std::tanh(cell) + (1 - reset) * row(in[0])}), 1e-12);
  check_close(found.at(1), joined({1, 2}, {cell}), 1e-12);
}

TEST_CASE("sru and sru_bi follow their formulas, with a mask") {
  const Tensors in =
      random_tensors(2, {{kSteps, 1, kUnits}, {kUnits, 3 * kUnits}, {2 * kUnits}, {1, kUnits}, {1, kUnits}});
  const Tensors both = evaluate("sru_bi", in);
  const Tensors one = evaluate("sru", {permuted(in[0], {1, 2, 0}), permuted(in[1], {1, 0}), in[2], in[3], in[4]});
  const auto projected = [&](int time) { return times(part(row(in[0]), time, kUnits) * row(in[4]), row(in[1])); };
  for (int unit = 0; unit < kUnits; ++unit) {
    const auto check_feature = [&](const Tensor& time_last, const Row& expected) {
      check_close(joined({kSteps}, {part(row(time_last), unit, kSteps)}), joined({kSteps}, {expected}), 1e-12);
    };
    const Row x = part(row(permuted(in[0], {1, 2, 0})), unit, kSteps);
    const auto [h, c] =
        one_feature(in, unit, x, [&](int time, int block) { return projected(time)[block * kUnits + unit]; }, 1, false);
    check_feature(one.at(0), h);
    check_feature(one.at(1), c);
    const auto [both_h, both_c] = one_feature(
        in, unit, x, [&](int time, int block) { return projected(time)[3 * unit + block]; }, row(in[4])[unit],
        unit >= kUnits / 2);
    check_feature(permuted(both.at(0), {1, 2, 0}), both_h);
    check_feature(permuted(both.at(1), {1, 2, 0}), both_c);
  }
  check_refused("sru", in, {}, "must have shape");
  check_refused("sru_bi", random_tensors(2, {{1, 1, 3}, {3, 9}, {6}, {1, 3}}), {}, "cannot be split into 2");
}

TEST_CASE("sru_bp is the gradient, with the weights' for each sample") {
  Tensors inputs =
      random_tensors(3, {{2, kUnits, kSteps}, {3 * kUnits, kUnits}, {1, 2 * kUnits}, {2, kUnits}, {2, kUnits}});
  const auto forward = [](const Tensors& in) {
    const Tensors results = evaluate("sru", in);
    return Tensors{results[0], op("gather", {results[1], i32({}, {kSteps - 1})}, {.ints = {2}})};
  };
  const auto summed_backward = [](const Tensors& in, const Tensors& gradients) {
    Tensors found = backward("sru", in, gradients);
    found[1] = summed(found[1]);
    return found;
  };
  check_gradients(forward, summed_backward, inputs);
  inputs.pop_back();
  check_gradients(forward, summed_backward, inputs);
}

TEST_CASE("sru_bi_bp is the gradient, with the weights' for each step") {
  Tensors inputs =
      random_tensors(4, {{kSteps, 2, kUnits}, {kUnits, 3 * kUnits}, {2 * kUnits}, {2, kUnits}, {2, kUnits}});
  const auto forward = [](const Tensors& in) {
    const Tensors results = evaluate("sru_bi", in);
    const Tensors halves = evaluate("split", {results[1]}, {.ints = {2, 2}});
    const Tensors last{op("gather", {halves[0]}, {.ints = {0, kSteps - 1}}),
                       op("gather", {halves[1]}, {.ints = {0, 0}})};
    return Tensors{results[0], op("concat", last, {.ints = {1}})};
  };
  const auto summed_backward = [](const Tensors& in, const Tensors& gradients) {
    Tensors found = backward("sru_bi", in, gradients);
    found[1] = summed(found[1]);
    return found;
  };
  check_gradients(forward, summed_backward, inputs);
  inputs.pop_back();
  check_gradients(forward, summed_backward, inputs);
}

}  // namespace flatrun::test
