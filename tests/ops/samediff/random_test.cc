#include <algorithm>
#include <cmath>
#include <map>

#include "graph/tensor/shape.h"
#include "tests/support/gradients.h"

namespace flatrun::test {

namespace {

using enum DType;
using Numbers = std::vector<double>;

Numbers draw(const Model& model, const NamedTensors& inputs = {}) { return numbers(model.run(inputs, {"y"}).at("y")); }

struct SeededOp {
  std::string name;
  Tensors inputs;
  std::vector<double> floats;

  Model model(Int seed) const {
    GraphBuilder builder;
    std::vector<std::string> names;
    for (const Tensor& input : inputs) builder.constant(names.emplace_back("x" + std::to_string(names.size())), input);
    return builder.op(name, names, {"y"}, {{seed}, floats}).build();
  }
};

std::vector<SeededOp> seeded_ops() {
  const Tensor many = i32({1}, {64});
  return {{"dropout", {counting(kFloat32, {64})}, {0.5}},
          {"random_gamma", {many, f32({}, {2})}},
          {"random_poisson", {many, f32({}, {9})}},
          {"random_crop", {counting(kFloat32, Shape(6, 9)), i32({6}, {1, 1, 1, 1, 1, 1})}}};
}

}  // namespace

TEST_CASE("a seed argument decides a model's draws, which differ from run to run") {
  for (const SeededOp& sampler : seeded_ops()) {
    CAPTURE(sampler.name);
    const Model model = sampler.model(5);
    const Model twin = sampler.model(5);
    const Numbers first = draw(model);
    model.trim();
    const Numbers second = draw(model);
    CHECK(second != first);
    CHECK(draw(twin) == first);
    CHECK(draw(twin) == second);
    CHECK(draw(sampler.model(6)) != first);
    CHECK(draw(sampler.model(0)) != draw(sampler.model(0)));
    for (int call = 0; call < 2; ++call)
      CHECK(numbers(op(sampler.name, sampler.inputs, {{5}, sampler.floats})) == first);
  }
}

TEST_CASE("a model starts from the seed that its set_seed holds, even if nothing waits for that") {
  const auto model = [](int seed, bool as_input) {
    GraphBuilder builder;
    builder.constant("shape", i32({1}, {8})).op("random_normal", {"shape"}, {"y"}, {.floats = {0, 1}});
    if (as_input) return builder.constant("seed", i32({}, {1.0 * seed})).op("set_seed", {"seed"}, {"seeded"}).build();
    return builder.op("set_seed", {}, {"seeded"}, {.ints = {seed}}).build();
  };
  const Model first = model(3, false);
  const Numbers expected = draw(first);
  CHECK(draw(first) != expected);
  CHECK(draw(model(3, true)) == expected);
  CHECK(draw(model(4, false)) != expected);
  CHECK(numbers(first.run({}, {"y", "seeded"}).at("y")) == expected);
}

TEST_CASE("a seed that is fed to set_seed decides the draws of that run") {
  const Model model = GraphBuilder()
                          .constant("x", counting(kInt32, {50}))
                          .op("random_shuffle", {"x"}, {"y"})
                          .input("seed", kInt64)
                          .op("set_seed", {"seed"}, {"seeded"})
                          .build();
  const Numbers first = draw(model, {{"seed", i64({}, {1})}});
  CHECK(draw(model) != first);
  CHECK(draw(model, {{"seed", i64({}, {2})}}) != first);
  CHECK(draw(model, {{"seed", i64({}, {1})}}) == first);
}

TEST_CASE("get_seed gives what set_seed was given") {
  CHECK(op("set_seed", {}, {.ints = {12}}).type() == TensorType{kFloat32, {}});
  check_equal(op("get_seed", {}), i64({}, {12}));
  op("set_seed", {i32({1, 1}, {-3})});
  check_equal(op("get_seed", {}), i64({}, {-3}));
  check_refused("set_seed", {}, {}, "input 0");
}

TEST_CASE("random_shuffle moves whole rows, and makes every order equally likely") {
  const Model model = GraphBuilder()
                          .constant("x", counting(kInt32, {3, 2}))
                          .op("set_seed", {}, {"seeded"}, {.ints = {1}})
                          .op("random_shuffle", {"x"}, {"y"})
                          .build();
  model.run({}, {"seeded"});
  std::map<std::vector<double>, int> counts;
  for (int run = 0; run < 6000; ++run) ++counts[numbers(model.run({}, {"y"}).at("y"))];
  CHECK(counts.size() == 6);
  for (const auto& [y, count] : counts) {
    CHECK(std::ranges::is_permutation(y, std::vector<double>{0, 1, 2, 3, 4, 5}));
    CHECK((y[1] == y[0] + 1 && y[3] == y[2] + 1));
    CHECK(std::abs(count - 1000) < 120);  // four standard deviations
  }
}

TEST_CASE("a seed reproduces the shuffles that follow it") {
  const auto shuffle = [] { return numbers(op("random_shuffle", {counting(kFloat32, {50})})); };
  op("set_seed", {}, {.ints = {5}});
  const std::vector<double> first = shuffle();
  CHECK(shuffle() != first);
  op("set_seed", {}, {.ints = {5}});
  CHECK(shuffle() == first);
}

TEST_CASE("random_shuffle leaves scalars and empty tensors alone") {
  check_equal(op("random_shuffle", {f32({}, {3})}), f32({}, {3}));
  check_equal(op("random_shuffle", {f32({0, 2}, {})}), f32({0, 2}, {}));
}

}  // namespace flatrun::test
