// Depthwise, separable and transposed convolutions, and the gradients of all.
#include <array>

#include "graph/tensor/shape.h"
#include "tests/support/gradients.h"

namespace flatrun::test {
namespace {

// A random window, layout and weight format.
struct Setting {
  Setting(Random& random, Int rank, Int padding)
      : mode(padding), channels_last(random.integer(0, 1)), format(random.integer(0, 2)) {
    for (Int axis = 0; axis < rank; ++axis) {
      size.push_back(random.integer(1, rank == 3 ? 2 : 4));
      strides.push_back(random.integer(1, rank == 3 ? 2 : 4));
      dilations.push_back(random.integer(1, 2));
      pads.push_back(random.integer(0, size[axis] / 2));
      extents.push_back((size[axis] - 1) * dilations[axis] + random.integer(1, 3));
    }
  }

  OpArguments arguments() const {
    return {join(join(join(size, strides), join(pads, dilations)), {mode, channels_last, format})};
  }

  Shape image(Int channels) const {
    return channels_last != 0 ? join(join({2}, extents), {channels}) : join({2, channels}, extents);
  }
  Shape weights(Int outs, Int ins, const Ints& window) const {
    return std::array{join(window, {ins, outs}), join({outs, ins}, window), join(join({outs}, window), {ins})}[format];
  }
  Shape weights(Int outs, Int ins) const { return weights(outs, ins, size); }

  Int mode, channels_last, format;
  Ints size, strides, pads, dilations, extents;
};

constexpr int kTrials = 6;

}  // namespace

TEST_CASE("a depthwise convolution keeps the filters of one channel together") {
  const Tensor x = f32({1, 1, 3, 2}, {1, 10, 2, 20, 3, 30});
  const Tensor weights = f32({1, 2, 2, 2}, {1, 0, 1, 2, 0, 1, 1, -1});
  const Ints ints{1, 2, 1, 1, 0, 0, 1, 1, 0, 1};
  const Tensor expected = f32({1, 1, 2, 4}, {1, 2, 30, 0.5, 2, 3, 50, 10.5});
  const Tensor bias = f32({4}, {0, 0, 0, 0.5});
  check_equal(op("depthwise_conv2d", {x, weights, bias}, {ints}), expected);
  check_equal(op("sconv2d", {x, weights, bias}, {ints}), expected);
  check_equal(op("sconv2d", {x, weights, f32({1, 1, 4, 1}, {1, 1, 1, 1}), f32({1}, {100})}, {ints}),
              f32({1, 1, 2, 1}, {133, 165}));
  check_refused("depthwise_conv2d", {x, f32({1, 2, 1, 1}, {1, 1})}, {ints}, "expect 1 input channels, found 2");
}

TEST_CASE("a separable convolution of one channel has both stages") {
  check_equal(op("sconv2d", {f32({1, 1, 1, 1}, {2}), f32({1, 1, 1, 2}, {3, 5}), f32({1, 1, 2, 1}, {1, 10})},
                 {{1, 1, 1, 1, 0, 0, 1, 1, 0}}),
              f32({1, 1, 1, 1}, {106}));
}

TEST_CASE("a causal depthwise convolution takes its leading padding from the arguments") {
  const Tensors inputs{f32({1, 1, 1, 3}, {1, 2, 3}), f32({1, 2, 1, 1}, {1, 10})};
  check_equal(op("depthwise_conv2d", inputs, {{1, 2, 1, 1, 0, 0, 1, 1, 2}}), f32({1, 1, 1, 3}, {21, 32, 3}));
  check_equal(op("depthwise_conv2d", inputs, {{1, 2, 1, 1, 0, 1, 1, 1, 2}}), f32({1, 1, 1, 3}, {10, 21, 32}));
}

TEST_CASE("pointwise_conv2d mixes channels") {
  const Tensor x = f32({1, 2, 1, 2}, {1, 2, 3, 4});
  check_equal(op("pointwise_conv2d", {x, f32({1, 1, 2, 1}, {1, 10}), f32({1}, {0.5})}),
              f32({1, 1, 1, 2}, {31.5, 42.5}));
  check_equal(op("pointwise_conv2d", {x, f32({1, 2, 1, 1}, {1, 10})}, {{1, 1}}), f32({1, 2, 1, 1}, {21, 43}));
}

TEST_CASE("a deconvolution spreads each pixel over a window") {
  const Tensor x = f32({1, 1, 1, 2}, {1, 2});
  const auto along_row = [&](const std::vector<double>& taps, Int stride, Int pad, Int mode) {
    const Int size = std::ssize(taps);
    return numbers(
        op("deconv2d", {x, f32({1, size, 1, 1}, taps), f32({1}, {0.5})}, {{1, size, 1, stride, 0, pad, 1, 1, mode}}));
  };
  using Row = std::vector<double>;
  CHECK(along_row({1, 10, 100}, 2, 0, 0) == Row{1.5, 10.5, 102.5, 20.5, 200.5});
  CHECK(along_row({1, 10, 100}, 2, 1, 0) == Row{10.5, 102.5, 20.5});
  CHECK(along_row({1, 10, 100, 1000}, 2, 0, 1) == Row{10.5, 102.5, 1020.5, 200.5});
  CHECK(along_row({10}, 3, 0, 1) == Row{0.5, 10.5, 0.5, 0.5, 20.5, 0.5});
  check_equal(op("deconv3d", {f32({1, 1, 1, 1, 1}, {2}), f32({2, 1, 1, 2, 1}, {1, 2, 3, 4})},
                 {{2, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 0}}),
              f32({1, 2, 2, 1, 1}, {2, 6, 4, 8}));
  check_refused("deconv2d", {x, f32({1, 1, 1, 1}, {1})}, {{1, 1, 1, 1, 0, 1, 1, 1, 0}}, "leaves an empty output");
  check_refused("deconv2d", {x, f32({1, 1, 1, 2}, {1, 1})}, {{1, 1, 1, 1, 0, 0, 1, 1, 0}}, "input channels, found");
}

TEST_CASE("convolutions have the right gradients") {
  Random random(1);
  for (int trial = 0; trial < 3 * kTrials; ++trial) {
    const Int rank = trial % 3 + 1;
    const Setting setting(random, rank, trial / 3 % 3);
    CAPTURE(setting.arguments().ints);
    Tensors inputs{random.f64(setting.image(2)), random.f64(setting.weights(3, 2))};
    if (random.coin()) inputs.push_back(random.f64({1, 3}));
    check_gradients(std::array{"conv1d", "conv2d", "conv3dnew"}[rank - 1], inputs, setting.arguments());
  }
}

TEST_CASE("deconvolutions have the right gradients") {
  Random random(2);
  for (int trial = 0; trial < 2 * kTrials; ++trial) {
    const Setting setting(random, trial < 4 ? 3 : 2, trial % 2);
    CAPTURE(setting.arguments().ints);
    check_gradients(trial < 4 ? "deconv3d" : "deconv2d",
                    {random.f64(setting.image(1)), random.f64(setting.weights(1, 2)), random.f64({2})},
                    setting.arguments());
  }
}

TEST_CASE("depthwise and separable convolutions have the right gradients") {
  Random random(3);
  for (int trial = 0; trial < kTrials; ++trial) {
    const Setting setting(random, 2, trial % 2);
    const OpArguments arguments = setting.arguments();
    CAPTURE(arguments.ints);
    Tensors inputs{random.f64(setting.image(2)), random.f64(setting.weights(3, 2))};
    check_gradients("depthwise_conv2d", {inputs[0], inputs[1], random.f64({6})}, arguments);
    if (trial % 3 != 0) inputs.push_back(random.f64(setting.weights(6, 6, {1, 1})));
    if (trial < 3) inputs.push_back(random.f64({6}));
    const auto backward = [&](Tensors operands, const Tensors& gradients) {
      operands.insert(operands.begin() + 1, gradients[0]);
      return evaluate("sconv2d_bp", operands, arguments);
    };
    check_gradients([&](const Tensors& operands) { return evaluate("sconv2d", operands, arguments); }, backward,
                    inputs);
  }
}

TEST_CASE("conv2d_input_bp and deconv2d_tf give the gradient for an image of any shape that fits") {
  Random random(4);
  for (int trial = 0; trial < kTrials; ++trial) {
    const Setting setting(random, 2, trial % 2);
    const Tensor weights = random.f64(setting.weights(3, 2));
    const Shape shape = setting.image(2);
    const auto backward = [&](const Tensors&, const Tensors& gradients) {
      return evaluate(trial < 3 ? "conv2d_input_bp" : "deconv2d_tf", {Tensor::of({4}, shape), weights, gradients[0]},
                      setting.arguments());
    };
    check_gradients([&](const Tensors& x) { return evaluate("conv2d", {x[0], weights}, setting.arguments()); },
                    backward, {random.f64(shape)});
  }
}

TEST_CASE("a gradient of the wrong shape is refused") {
  const Tensor x = counting(DType::kFloat32, {1, 1, 3, 3});
  const Tensor weights = counting(DType::kFloat32, {2, 2, 1, 1});
  const Ints ints{2, 2, 1, 1, 0, 0, 1, 1, 0};
  for (const char* name : {"conv2d_bp", "depthwise_conv2d_bp", "deconv2d_bp"}) {
    check_refused(name, {x, weights, x}, {ints}, "the gradient");
  }
  check_refused("depthwise_conv2d_bp", {x, counting(DType::kFloat32, {2, 2, 0, 1}), x}, {ints}, "0 groups");
  check_refused("conv2d_bp", {x, weights, f32({2}, {1, 2}), counting(DType::kFloat32, {1, 1, 2, 2})}, {ints},
                "the bias must have 1 elements");
}

}  // namespace flatrun::test
