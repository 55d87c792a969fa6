// Shapes whose work lies in one row, line or window, which the thread pool cannot cut.
#include <algorithm>
#include <catch2/generators/catch_generators.hpp>

#include "graph/base/interruption_source.h"
#include "ops/primitives/attention.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr Int kLong = 2'200'000;

Window line_window(Int size) { return {{size}, {1}, {1}, {1}, {1}}; }

struct Watched {
  Outcome outcome;
  int checks;
};

Watched run_watched(const Formula& formula, const std::vector<Tensor>& inputs, const ModelOptions& options) {
  int checks = 0;
  const std::function<bool()> is_cancelled = [&] { return ++checks < 0; };
  Interruption interruption({}, is_cancelled);
  const Interruption::Scope scope(&interruption);
  const Outcome outcome = run_formula(formula, inputs, options, 1);
  return {outcome, checks};
}

// Tuned and plain kernels must agree, and both ask more often than on a short input, which takes the same steps.
void check_asks(const std::function<Value(const Values&)>& layer, const Shape& shape,
                const std::vector<Shape>& weights = {}) {
  CAPTURE(shape, weights);
  const Formula formula = [&](const Values& x) { return Values{layer(x)}; };
  Random random(1);
  std::vector inputs{random.f32(shape)};
  for (const Shape& each : weights) inputs.push_back(random_weights(random, each, element_count(each) / each[0]));
  Shape brief = shape;
  *std::ranges::max_element(brief) = 200;
  std::vector brief_inputs = inputs;
  brief_inputs[0] = random.f32(brief);

  std::vector<Tensor> results;
  for (const bool optimize : {false, true}) {
    CAPTURE(optimize);
    const ModelOptions options{.threads = 1, .optimize = optimize};
    const Watched watched = run_watched(formula, inputs, options);
    CHECK(watched.checks >= run_watched(formula, brief_inputs, options).checks + 2);
    results.push_back(watched.outcome.results[0]);
  }
  check_close(results[1], results[0], 1e-4);
}

}  // namespace

TEST_CASE("work along one long axis can be interrupted") {
  for (const Shape& shape : {Shape{2, kLong / 2}, Shape{2, kLong / 16, 8}}) {
    check_asks([](const Values& x) { return log_softmax(x[0], 1); }, shape);
    check_asks([](const Values& x) { return sum(x[0], {1}); }, shape);
    check_asks([](const Values& x) { return largest(x[0], {1}); }, shape);
    check_asks([](const Values& x) { return emit(Scan{.axis = 1}, x); }, shape);
    check_asks([](const Values& x) { return emit(ArgExtreme{1}, x); }, shape);
  }
  check_asks([](const Values& x) { return standardize(x[0], -1, 1e-5); }, {kLong / 2});
  check_asks([](const Values& x) { return tanh(x[0]); }, {kLong / 2});
}

TEST_CASE("products, convolutions and pooling can be interrupted") {
  check_asks([](const Values& x) { return matmul(x[0], x[1]); }, {16'000, 128}, {{128, 16}});
  check_asks([](const Values& x) { return conv(x[0], x[1], {}, line_window(100)); }, {1, 50'000, 2}, {{4, 2, 100}});
  check_asks([](const Values& x) { return conv(x[0], x[1], {}, line_window(100), 4); }, {1, 80'000, 4}, {{4, 1, 100}});
  check_asks([](const Values& x) { return conv(x[0], x[1], {}, square_window(3, 1)); }, {1, 8, 1500, 32},
             {{32, 32, 3, 3}});
  check_asks([](const Values& x) { return emit(Pool{PoolOp::kMax, line_window(100)}, x); }, {1, 100'000, 4});
}

TEST_CASE("a separable convolution is right when its rows come in several calls") {
  const Formula formula = [](const Values& x) {
    const Value wide = conv(x[0], x[1], {}, square_window(1));
    return Values{conv(conv(wide, x[2], {}, square_window(3, 1), 256), x[3], {}, square_window(1))};
  };
  Random random(2);
  const std::vector inputs{random.f32({3, 190, 128, 2}), random.f32({256, 2, 1, 1}), random.f32({256, 1, 3, 3}),
                           random.f32({2, 256, 1, 1})};
  const Watched watched = run_watched(formula, inputs, {.threads = 1});
  CHECK(watched.outcome.ran_simd("separable_conv"));
  check_equal(watched.outcome.results[0], run_formula(formula, inputs, {.threads = 1}, 1).results[0]);
}

TEST_CASE("even a single query's attention looks for an interruption as it goes") {
  const bool optimize = GENERATE(false, true);
  const Int queries = optimize ? GENERATE(1, 30) : 1;
  const auto checks_with = [&](Int keys) {
    const Attention::View cache{{1, 1, keys, 128}, {0, 0, 0, 1}};
    const Attention attention{{{{{1, 1, queries, 128}, {0, 0, 0, 1}}, cache, cache}}};
    int checks = 0;
    const std::function<bool()> is_cancelled = [&] { return ++checks < 0; };
    Interruption interruption({}, is_cancelled);
    const Interruption::Scope scope(&interruption);
    run_formula([&](const Values& x) { return Values{emit(attention, Values(3, x[0]))}; },
                {counting(DType::kFloat32, {128})}, {.threads = 1, .optimize = optimize});
    return checks;
  };
  CHECK(checks_with(1 << 15) > checks_with(1));
}

}  // namespace flatrun::test
