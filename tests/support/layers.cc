#include "tests/support/layers.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace flatrun::test {

using namespace ops;

Window random_window(Random& random, Int rank) {
  Window window;
  for (Int axis = 0; axis < rank; ++axis) {
    window.size.push_back(random.integer(1, 3));
    window.strides.push_back(random.integer(1, 3));
    window.dilations.push_back(random.integer(0, 3) == 0 ? 2 : 1);
    window.before.push_back(random.integer(0, 2));
    window.after.push_back(random.integer(0, 2));
  }
  return window;
}

Window square_window(Int size, Int padding, Int stride, Int dilation) {
  return {{size, size}, {stride, stride}, {dilation, dilation}, {padding, padding}, {padding, padding}};
}

Shape random_image(Random& random, const Window& window, Int channels) {
  Shape image{random.integer(1, 2)};
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    image.push_back(std::max<Int>(window.span(axis) + random.integer(-window.before[axis], 6), 1));
  }
  return join(image, {channels});
}

Tensor random_weights(Random& random, const Shape& shape, Int depth) {
  const double bound = 2 / std::sqrt(depth);
  return random.tensor(DType::kFloat32, shape, -bound, bound);
}

Epilogue random_epilogue(Random& random) {
  using enum UnaryOp;
  constexpr std::array kActivations{kIdentity, kRelu,     kLeakyRelu, kClip,        kSigmoid,  kTanh,
                                    kGelu,     kGeluTanh, kSilu,      kHardSigmoid, kHardSwish};
  return {random.coin(), random.coin(), {kActivations[random.integer(0, std::ssize(kActivations) - 1)], 0.25, 0.75}};
}

template <class Layer>
Outcome check_layer(Random& random, Layer layer, const Shape& x, const Shape& weights, const LayerRun& run) {
  const Shape result = layer.infer({{DType::kFloat32, x}, {DType::kFloat32, weights}}).shape;
  const Epilogue epilogue = layer.epilogue = random_epilogue(random);
  const bool in_place = random.coin();
  CAPTURE(x, weights, run.threads, epilogue.bias, epilogue.residual, in_place, name_of(epilogue.activation.op));
  const Formula formula = [&](const Values& given) {
    Values inputs{given[0], given[2]};
    if (epilogue.bias) inputs.push_back(given[3]);
    if (epilogue.residual) inputs.push_back(in_place ? -given[1] : given[1]);
    return Values{emit(layer, inputs)};
  };
  return check_on_threads(
      run.threads, formula,
      {random.f32(x), random.f32(result), random_weights(random, weights, element_count(weights) / result.back()),
       random.f32({result.back()})},
      run.constant_weights ? 2 : SIZE_MAX);
}

template Outcome check_layer(Random&, MatMul, const Shape&, const Shape&, const LayerRun&);
template Outcome check_layer(Random&, Conv, const Shape&, const Shape&, const LayerRun&);

}  // namespace flatrun::test
