#include "ops/primitives/dynamic_quantization.h"

#include <limits>

#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

void add_grid(Cases& cases, const Input& x, double scale, double zero) {
  cases.add(DynamicGrid{}, {x}, {.expected = {f32({2}, {scale, zero})}, .tuned = "simd:dynamic_grid"});
}

CASES("a grid covers the range and 0") {
  add_grid(cases, f32({3}, {-10, 500, 1}), 2, 5);
  add_grid(cases, f32({2}, {255, 510}), 2, 0);
  add_grid(cases, f32({}, {-510}), 2, 255);
  add_grid(cases, f32({2}, {-5, 505}), 2, 2);  // a tie
  add_grid(cases, f32({2}, {0, -0.0}), 1, 0);
  add_grid(cases, f32({2}, {1e-44, -1e-44}), 1, 0);
  add_grid(cases, f32({2, 0}, {}), 1, 0);
  cases.add(DynamicGrid{}, {uniform(DType::kFloat64, {3})}, {.error = "must be float32"});
}

CASES("the extremes may be anywhere") {
  for (const Int count : {2, 7, 16, 33, 100, 100'003}) {
    for (const Int at : {Int{0}, random.integer(0, count - 1), count - 1}) {
      add_grid(cases, with_value(with_value(floats({count}), 500, {at}), -10, {(at + 1) % count}), 2, 5);
    }
  }
}

CASES("a range that is not finite") {
  for (const Int count : {3, 100'003}) {
    for (const Int at : {Int{0}, count - 1}) {
      add_grid(cases, with_value(floats({count}), kNotANumber, {at}), kNotANumber, 0);
      add_grid(cases, with_value(floats({count}), -kNotANumber, {at}), kNotANumber, 0);
      add_grid(cases, with_value(floats({count}), kInfinite, {at}), kInfinite, 0);
      add_grid(cases, with_value(floats({count}), -kInfinite, {at}), kInfinite, 0);
    }
  }
  add_grid(cases, f32({2}, {-3e38, 3e38}), kInfinite, 0);
}

struct Sizes {
  Int steps;
  Int batch;
  Int units;
};

// The scales keep the gates near 1.
Inputs lstm_inputs(const Sizes& sizes, DType dtype) {
  const auto [steps, batch, units] = sizes;
  const Int lowest = dtype == DType::kInt8 ? -128 : 0;
  const double scale = 1 / std::sqrt(std::max<Int>(units, 9)) / 256;
  return {floats({steps, batch, 4 * units}),
          constant(integers(dtype, {units, 4 * units}, lowest, lowest + 255)),
          floats({batch, units}),
          integers(DType::kBool, {steps, batch}, 0, 4),
          floats({batch, units}),
          floats({3 * units}),
          constant(floats({4 * units}, scale, 2 * scale)),
          constant(integers(dtype, {4 * units}, lowest + 125, lowest + 131))};
}

CASES("a known step") {
  const Activations linear{{UnaryOp::kIdentity}, {UnaryOp::kIdentity}, {UnaryOp::kIdentity}};
  const Tensor zeros = f32({8}, {1, 1, 1, 1, 1, 1, 1, 1}).to(DType::kUInt8);
  // h is rounded to [255, 2], so the products are 1 for the input and output gates, and [2, 4] for the candidates.
  const Tensor matrix = f32({2, 8}, {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 1, 1, 3, 5, 2, 2}).to(DType::kUInt8);
  cases.add(QuantizedLstm{{false, linear}},
            {f32({1, 1, 8}, std::vector(8, 0.)), matrix, f32({1, 2}, {255, 2.25}), bools({1, 1}, {1}),
             f32({1, 2}, {7, 7}), f32({6}, std::vector(6, 0.)), f32({8}, std::vector(8, 0.5)), zeros},
            {.expected = {f32({1, 1, 2}, {2, 4}), f32({1, 2}, {2, 4}), f32({1, 2}, {2, 4})}});
}

// After the first step, a tiny difference in h can round it to the next level.
CASES("signed and unsigned weights") {
  for (int trial = 0; trial < 24; ++trial) {
    const Int steps = trial % 3 == 0 ? random.integer(0, 5) : 1;
    const Int units = trial % 5 == 0 ? random.integer(130, 150) : random.integer(1, 40);
    const Lstm lstm{.reverse = random.coin(), .cell_clip = random.coin() ? 0.5 : 0, .keeps_cells = random.coin()};
    cases.add(QuantizedLstm{lstm},
              lstm_inputs({steps, random.integer(1, 11), units}, trial % 2 == 0 ? DType::kInt8 : DType::kUInt8),
              {.tolerance = steps > 1 ? 3e-3 : 2e-6, .tuned = "simd:quantized_lstm"});
  }
}

CASES("sums are exact at the ends of the range") {
  for (const double lowest : {-127, -128}) {
    Inputs inputs = lstm_inputs({1, 1, 4}, DType::kInt8);
    std::vector weights(32, lowest);
    weights.resize(64, 127);
    inputs[Recurrence::kRecurrent] = constant(f32({4, 16}, weights).to(DType::kInt8));
    inputs[Recurrence::kHidden] = f32({1, 4}, {-1, -1, 1, 1});
    inputs[Recurrence::kActive] = bools({1, 1}, {1});
    cases.add(QuantizedLstm{}, inputs, {.tolerance = 2e-6, .tuned = "simd:quantized_lstm"});
  }
}

CASES("an h that is not finite spoils its own sample") {
  for (const double value : {kNotANumber, kInfinite}) {
    Inputs inputs = lstm_inputs({1, 2, 9}, DType::kInt8);
    inputs[Recurrence::kHidden] = with_value(inputs[Recurrence::kHidden], value, {3});
    inputs[Recurrence::kActive] = bools({1, 2}, {1, 1});
    cases.add(QuantizedLstm{}, inputs, {.tolerance = 2e-6, .tuned = "simd:quantized_lstm"});
  }
}

CASES("what is left to the plain kernel") {
  Inputs inputs = lstm_inputs({1, 2, 9}, DType::kInt8);
  cases.add(QuantizedLstm{{.coupled = true}}, inputs);
  inputs[QuantizedLstm::kScales].is_constant = false;
  cases.add(QuantizedLstm{}, inputs);
  inputs[Recurrence::kRecurrent] = floats({9, 36});
  cases.add(QuantizedLstm{}, inputs, {.error = "must be int8 or uint8"});
}

}  // namespace
}  // namespace flatrun::test
