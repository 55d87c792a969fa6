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

Window any_window(Random& random, Int rank) {
  const bool is_usual = random.coin();
  Window window;
  for (Int axis = 0; axis < rank; ++axis) {
    window.size.push_back(random.integer(1, 3));
    window.strides.push_back(random.integer(1, 3));
    window.dilations.push_back(is_usual ? 1 : random.integer(1, 2));
    window.before.push_back(random.integer(0, is_usual ? window.size.back() - 1 : 3));
    window.after.push_back(is_usual ? window.before.back() : random.integer(0, 3));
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

}  // namespace flatrun::test
