// The fused kernel against its stages, computed one by one with the plain kernel.
#include "ops/primitives/separable.h"

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

struct Stages {
  bool expands;
  bool projects;
};

void check_separable(Random& random, Stages stages, const Window& window, const Shape& image, int threads) {
  Separable separable{.depthwise = stages.expands ? 1 : 0};
  TensorType result{DType::kFloat32, image};
  std::vector<Tensor> parameters;
  const auto add_stage = [&](Conv conv, Int filters) {
    const Shape weights = join({filters, result.shape.back() / conv.groups}, conv.window.size);
    parameters.push_back(random_weights(random, weights, element_count(weights) / filters));
    result = conv.infer({result, parameters.back().type()});
    parameters.push_back(random.f32({filters}));
    conv.epilogue = {.bias = true, .activation = random_epilogue(random).activation};
    separable.stages.push_back(conv);
  };
  if (stages.expands) add_stage({square_window(1)}, random.integer(1, 70));
  add_stage({window, result.shape.back()}, result.shape.back());
  if (stages.projects) add_stage({square_window(1)}, random.integer(1, 70));
  const bool residual = separable.stages.back().epilogue.residual = random.coin();
  const bool in_place = random.coin();

  // x has the image, the residual and the parameters.
  const auto with_residual = [&](Values inputs, const Values& x) {
    if (residual) inputs.push_back(in_place ? -x[1] : x[1]);
    return inputs;
  };
  const Formula fused = [&](const Values& x) {
    Values inputs = x;
    inputs.erase(inputs.begin() + 1);
    return Values{emit(separable, with_residual(inputs, x))};
  };
  const Formula one_by_one = [&](const Values& x) {
    Value y = x[0];
    for (std::size_t next = 2; const Conv& stage : separable.stages) {
      const Values inputs{y, x[next], x[next + 1]};
      next += 2;
      y = emit(stage, next == x.size() ? with_residual(inputs, x) : inputs);
    }
    return Values{y};
  };
  std::vector<Tensor> inputs{random.f32(image), random.f32(result.shape)};
  inputs.insert(inputs.end(), parameters.begin(), parameters.end());
  CAPTURE(stages.expands, stages.projects, image, result.shape, threads, residual, in_place);
  CAPTURE(window.size, window.strides, window.dilations, window.before, window.after);
  const Outcome found = run_formula(fused, inputs, {.threads = threads}, 2);
  CHECK(found.ran_simd("separable_conv"));
  check_close(found.results[0], run_formula(one_by_one, inputs, {.threads = 1, .optimize = false}, 2).results[0], 2e-5);
}

}  // namespace

TEST_CASE("separable convolution agrees for any stages and window") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Stages stages = GENERATE(Stages{true, false}, Stages{false, true}, Stages{true, true});
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Window window = random_window(random, 2);
    check_separable(random, stages, window, random_image(random, window, random.integer(1, 40)), 1);
  }
  check_separable(random, stages, square_window(3, 5), {2, 2, 3, 9}, 1);
}

TEST_CASE("threads may start anywhere in a sample") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Stages stages = GENERATE(Stages{true, false}, Stages{false, true}, Stages{true, true});
  Random random(2);
  for (const Window& window :
       {square_window(3, 1), square_window(5, 2, 2), square_window(3, 2, 1, 2), square_window(2, 0, 3)}) {
    check_separable(random, stages, window, {3, 41, 61, 21}, random.coin() ? 2 : 5);
  }
}

}  // namespace flatrun::test
