// oneDNN's kernels against the plain ones, on seeded random shapes.
#include "tests/support/layers.h"

namespace flatrun::test {

using namespace ops;

TEST_CASE("convolution agrees for any window, grouping and epilogue") {
  Random random(1);
  int tuned = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const Window window = random_window(random, random.integer(1, 3));
    const bool depthwise = trial % 3 == 0;
    const Int groups = depthwise ? random.integer(2, 40) : random.integer(1, 2);
    const Int inputs = depthwise ? 1 : random.integer(1, 20);
    const Int filters = groups * random.integer(1, depthwise ? 2 : 20);
    CAPTURE(trial, window.strides, window.dilations, window.before, window.after, groups);
    // Constant weights come here only if the SIMD kernels decline them.
    const bool declined = window.size.size() == 3 || (groups > 1 && (inputs > 1 || filters > groups));
    const Shape image = random_image(random, window, groups * inputs);
    tuned += check_layer(random, Conv{window, groups}, image, join({filters, inputs}, window.size),
                         {.constant_weights = declined && random.coin()})
                 .count("onednn");
  }
  CHECK(tuned > 50);
}

TEST_CASE("a window of thousands of cells is not compiled") {
  Random random(5);
  for (Ints Window::* const field :
       {&Window::size, &Window::strides, &Window::dilations, &Window::before, &Window::after}) {
    for (const Int cells : {2, 5000}) {
      Window window{.size = {2}, .strides = {1}, .dilations = {1}, .before = {0}, .after = {0}};
      window.*field = {cells};
      const Outcome outcome =
          check_layer(random, Conv{window, 1}, {1, 5003, 2}, join({2, 2}, window.size), {.constant_weights = false});
      CHECK(outcome.count("onednn") == (cells == 2 ? 1 : 0));
    }
  }
}

TEST_CASE("matmul agrees for any transposition, batch and epilogue") {
  Random random(2);
  int tuned = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const MatMul primitive{random.coin(), random.coin(), trial % 4 == 0 ? 0.125 : 1};
    const Shape sizes = random.shape(3, trial % 2 == 0 ? 5 : 70);
    Shape a = random.shape(random.integer(0, 2), 3);
    Shape b(a.begin() + random.integer(0, std::ssize(a)), a.end());
    if (!a.empty() && random.coin()) a.back() = 1;
    a = join(a, pick(sizes, primitive.transpose_a ? Ints{1, 0} : Ints{0, 1}));
    b = join(b, pick(sizes, primitive.transpose_b ? Ints{2, 1} : Ints{1, 2}));
    CAPTURE(trial, primitive.transpose_a, primitive.transpose_b);
    const bool declined = primitive.transpose_a || element_count(b) > sizes[1] * sizes[2];
    tuned += check_layer(random, primitive, a, b, {.constant_weights = declined && random.coin()}).count("onednn");
  }
  CHECK(tuned > 100);
}

TEST_CASE("pooling agrees for any window and divisor") {
  Random random(3);
  int tuned = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Pool pool{static_cast<PoolOp>(trial % 4), random_window(random, random.integer(trial % 3 == 0 ? 1 : 3, 3))};
    if (random.integer(0, 3) == 0) pool.overhang = pool.window.after;
    const Tensor image = random.f32(random_image(random, pool.window, random.integer(1, 40)));
    CAPTURE(trial, image.shape(), pool.window.size, pool.window.before, pool.window.after);
    tuned += check_against_plain([&](const Values& x) { return Values{emit(pool, x)}; }, {image}).count("onednn");
  }
  CHECK(tuned > 20);
}

TEST_CASE("the layers of common networks get no reference kernel") {
  Random random(4);
  const Formula network = [](const Values& x) {
    const Window same = square_window(3, 1);
    const Value dense = relu(conv(x[0], x[1], x[4], same) + x[0]);
    const Value pooled = emit(Pool{PoolOp::kMax, same}, {clip(conv(dense, x[2], x[4], same, 32), 0, 6)});
    const Value tokens = reshape(unary(UnaryOp::kGelu, matmul(pooled, x[3]) + x[4]), {2, 98, 32});
    return Values{matmul(tokens, transposed(tokens))};
  };
  const std::vector inputs{random.f32({1, 14, 14, 32}), random.tensor(DType::kFloat32, {32, 32, 3, 3}, -0.1, 0.1),
                           random.f32({32, 1, 3, 3}), random.tensor(DType::kFloat32, {32, 32}, -0.1, 0.1),
                           random.f32({32})};
  for (const bool constant_weights : {false, true}) {
    const Outcome outcome = check_against_plain(network, inputs, constant_weights ? 1 : SIZE_MAX, 1e-4);
    CAPTURE(outcome.kernels);
    CHECK(outcome.kernels.size() == 5);
    CHECK(outcome.count("onednn:") == (constant_weights ? 1 : 4));
    CHECK(outcome.count("ref") + outcome.count("plain") == 0);
  }
}

}  // namespace flatrun::test
