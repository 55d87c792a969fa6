#include <algorithm>
#include <array>
#include <string>

#include "graph/tensor/shape.h"
#include "tests/support/rows.h"

namespace flatrun::test {
namespace {

// Every coordinate of a shape, in row-major order.
std::vector<Ints> coordinates(const Shape& shape) {
  std::vector<Ints> all(element_count(shape), shape);
  for (Int index = 0; Ints& point : all) {
    Int rest = index++;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) point[axis] = rest % shape[axis];
  }
  return all;
}

enum Padding : std::uint8_t { kExplicit, kSame, kCausal };

// A random window over a channels-first image.
struct Sliding {
  Sliding(Random& random, Int spatial_rank, Int padding) : rank(spatial_rank), mode(padding) {
    for (Int axis = 0; axis < rank; ++axis) {
      size.push_back(random.integer(1, 3));
      strides.push_back(random.integer(1, 3));
      dilations.push_back(random.integer(1, 2));
      pads.push_back(random.integer(0, size[axis] / 2));
      const Int span = (size[axis] - 1) * dilations[axis] + 1;
      const Int extent = extents.emplace_back(span + random.integer(0, 3));
      const Int count =
          mode == kExplicit ? (extent + 2 * pads[axis] - span) / strides[axis] + 1 : ceil_divide(extent, strides[axis]);
      positions.push_back(count);
      const Int same = std::max<Int>(((count - 1) * strides[axis] + span - extent) / 2, 0);
      before.push_back(std::array{pads[axis], same, span - 1}[mode]);
    }
  }

  Ints arguments(const Ints& rest) const { return join(join(join(size, strides), join(pads, dilations)), rest); }

  // For each cell of the window, its place in a channel of the image, or -1 in the padding.
  Ints cells(const Ints& position) const {
    Ints places;
    for (const Ints& tap : coordinates(size)) {
      Int place = 0;
      for (Int axis = 0; axis < rank && place >= 0; ++axis) {
        const Int at = position[axis] * strides[axis] - before[axis] + tap[axis] * dilations[axis];
        place = at >= 0 && at < extents[axis] ? place * extents[axis] + at : -1;
      }
      places.push_back(place);
    }
    return places;
  }

  Tensor in_layout(const Tensor& image, bool channels_last) const {
    return channels_last ? permuted(image, join(join({0}, axis_range(2, rank + 2)), {1})) : image;
  }

  Int rank, mode;
  Ints size, strides, dilations, pads, before, extents, positions;
};

// The weights are [out, in, window...].
Tensor naive_convolution(const Sliding& window, const Tensor& x, const Tensor& weights, const Tensor& bias) {
  const Int channels = x.shape()[1];
  const Shape planes{x.shape()[0], weights.shape()[0]};
  const Row all_x = row(x);
  const Row all_weights = row(weights);
  std::vector<double> y;
  for (const Ints& plane : coordinates(planes)) {
    for (const Ints& position : coordinates(window.positions)) {
      const Ints cells = window.cells(position);
      double& sum = y.emplace_back(numbers(bias)[plane[1]]);
      for (Int channel = 0; channel < channels; ++channel) {
        const Row image = part(all_x, plane[0] * channels + channel, element_count(window.extents));
        const Row filter = part(all_weights, plane[1] * channels + channel, cells.size());
        for (std::size_t tap = 0; tap < cells.size(); ++tap)
          sum += cells[tap] < 0 ? 0 : image[cells[tap]] * filter[tap];
      }
    }
  }
  return tensor(x.dtype(), join(planes, window.positions), y);
}

struct NaivePooling {
  NaivePooling(const Sliding& window, const Tensor& x) : shape(join(pick(x.shape(), {0, 1}), window.positions)) {
    const Int area = element_count(window.extents);
    for (Int plane = 0; plane < shape[0] * shape[1]; ++plane) {
      const Row image = part(row(x), plane, area);
      for (const Ints& position : coordinates(window.positions)) {
        Ints cells = window.cells(position);
        const auto size = static_cast<double>(cells.size());
        std::erase(cells, -1);
        const Int best = std::ranges::max(cells, {}, [&](Int cell) { return image[cell]; });
        maxima.push_back(image[best]);
        indices.push_back(static_cast<double>(plane % shape[1] * area + best));
        double sum = 0;
        for (const Int cell : cells) sum += image[cell];
        averages[0].push_back(sum / static_cast<double>(cells.size()));
        averages[1].push_back(sum / size);
        averages[2].push_back(sum);
      }
    }
  }

  Shape shape;
  std::vector<double> maxima, indices;
  std::array<std::vector<double>, 3> averages;  // by the op's divisor argument
};

}  // namespace

TEST_CASE("convolutions match a naive one for every rank, layout, padding mode and weight format") {
  Random random(1);
  for (const Ints& choice : coordinates({3, 2, 3, 3, 2})) {
    const Int rank = choice[0] + 1;
    const Int channels_last = choice[1];
    const Int format = choice[3];
    const DType dtype = choice[4] == 0 ? DType::kFloat32 : DType::kFloat64;
    const Sliding window(random, rank, choice[2]);
    const Ints ints = window.arguments({window.mode, channels_last, format});
    CAPTURE(ints, window.extents);
    const Tensor x = random.tensor(dtype, join({2, 3}, window.extents));
    const Tensor weights = random.tensor(dtype, join({4, 3}, window.size));
    const Tensor bias = random.tensor(dtype, {4});
    const Tensor stored =
        format == 0 ? permuted(weights, join(axis_range(2, rank + 2), {1, 0})) : window.in_layout(weights, format == 2);
    const char* name = std::array{"conv1d", "conv2d", "conv3dnew"}[rank - 1];
    check_close(op(name, {window.in_layout(x, channels_last != 0), stored, bias}, {ints}),
                window.in_layout(naive_convolution(window, x, weights, bias), channels_last != 0));
  }
}

TEST_CASE("poolings match a naive one for every rank, layout, padding mode and divisor") {
  Random random(2);
  for (const Ints& choice : coordinates({2, 2, 2, 3, 4})) {
    const Int rank = choice[0] + 2;
    const bool channels_last = choice[1] != 0;
    const DType dtype = choice[4] < 3 ? DType::kFloat32 : DType::kFloat64;
    const Sliding window(random, rank, choice[2]);
    const Ints ints = window.arguments({window.mode, choice[3], choice[1]});
    CAPTURE(ints, window.extents);
    const Tensor x = random.tensor(dtype, join({2, 3}, window.extents));
    const NaivePooling expected(window, x);
    const auto check = [&](const std::string& kind, const std::vector<double>& values) {
      check_close(op(kind + (rank == 2 ? "pool2d" : "pool3dnew"), {window.in_layout(x, channels_last)}, {ints}),
                  window.in_layout(tensor(dtype, expected.shape, values), channels_last));
    };
    check("max", expected.maxima);
    check("avg", expected.averages[choice[3]]);
    if (rank != 2) continue;
    const std::vector<Tensor> found = evaluate("max_pool_with_argmax", {x}, {ints});
    check_equal(found.at(0), tensor(dtype, expected.shape, expected.maxima));
    check_equal(found.at(1), i64(expected.shape, expected.indices));
  }
}

TEST_CASE("max_pool_with_argmax takes the first of equal maxima, and a real cell among NaN") {
  const Tensor x = f32({1, 1, 1, 4}, {kNan, 2, 2, kNan});
  const Ints ints{1, 2, 1, 2, 0, 1, 1, 1, 0};
  check_equal(evaluate("max_pool_with_argmax", {x}, {.ints = ints, .dtypes = {DType::kInt32}})[1],
              i32({1, 1, 1, 3}, {0, 1, 3}));
  check_refused("max_pool_with_argmax", {x}, {.ints = ints, .dtypes = {DType::kFloat32}}, "int32 or int64");
}

TEST_CASE("a convolution takes its window size and its dtype from the weights") {
  check_equal(op("conv1d", {f32({1, 1, 3}, {1, 2, 3}), f64({2, 1, 1}, {1, 10})}, {.ints = {-1, 1, 0, 1, 0}}),
              f64({1, 1, 2}, {21, 32}));
}

TEST_CASE("windows that cannot slide are refused") {
  const Tensor x = counting(DType::kFloat32, {1, 1, 3});
  const Tensor weights = counting(DType::kFloat32, {2, 1, 1});
  check_refused("conv1d", {x, weights}, {.ints = {2, 0, 0, 1, 0}}, "strides");
  check_refused("conv1d", {x, weights}, {.ints = {2, 1, 0, 3, 0}}, "does not fit");
  check_refused("conv1d", {x, weights}, {.ints = {2, 1, 0, 1, 3}}, "the padding mode");
  check_refused("conv1d", {x, weights}, {.ints = {2, 1, 0, 1, 0, 0, 3}}, "the weight format");
  check_refused("conv1d", {x, weights}, {.ints = {2, 1, 1, 1, 0, 1}}, "expect 1 input channels, found 3");
  check_refused("avgpool2d", {x}, {.ints = {1, 1, 1, 1, 0, 0, 1, 1, 0, 0}}, "must have rank 4");
}

}  // namespace flatrun::test
