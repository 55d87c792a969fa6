#include "ops/primitives/recurrent.h"

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

// With many units and few samples, threads share out the units. Otherwise they share out the samples.
template <class Cell>
Outcome check_random_steps(Random& random, Cell cell, Int most_units) {
  constexpr bool kIsLstm = std::is_same_v<Cell, ops::Lstm>;
  const Int steps = random.integer(0, 5);
  const Int batch = random.integer(1, 20);
  const Int units = random.integer(most_units - 49, most_units);
  const Int width = (kIsLstm ? 4 : 3) * units;
  const bool constant_weights = random.coin();
  cell.reverse = random.coin();
  CAPTURE(steps, batch, units, constant_weights, cell.reverse);
  std::vector inputs{random.f32({steps, batch, width}), random_weights(random, {units, width}, units),
                     random.f32({batch, units}), random.tensor(DType::kBool, {steps, batch})};
  if (kIsLstm) inputs.push_back(random.f32({batch, units}));
  inputs.push_back(random.f32({kIsLstm ? 3 * units : units}));
  return check_against_plain([&](const ops::Values& x) { return x[0].program().emit(cell, x); }, inputs,
                             constant_weights ? 1 : SIZE_MAX);
}

}  // namespace

TEST_CASE("the tuned LSTM and GRU agree with the plain ones on every instruction set") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const Int most_units = trial % 5 == 0 ? 220 : 50;
    const ops::Lstm lstm{.cell_clip = random.coin() ? 0.5 : 0, .keeps_cells = random.coin()};
    CHECK(check_random_steps(random, lstm, most_units).count("simd") == 1);
    CHECK(check_random_steps(random, ops::Gru{}, most_units).count("simd") == 1);
    CHECK(check_random_steps(random, ops::Gru{.reset_first = true}, most_units).count("simd") == 1);
  }
}

TEST_CASE("unusual cells are left to the plain kernel") {
  Random random(2);
  CHECK(
      check_random_steps(random, ops::Lstm{.activations = {.output = {ops::UnaryOp::kRelu}}}, 50).count("plain:lstm") ==
      1);
  CHECK(check_random_steps(random, ops::Lstm{.coupled = true}, 50).count("plain:lstm") == 1);
  CHECK(check_random_steps(random, ops::Gru{.activations = {.clip = 1}}, 50).count("plain:gru") == 1);
}

}  // namespace flatrun::test
