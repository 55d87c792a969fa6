#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

// Updates one weight, with the hyperparameters as arguments and as inputs.
void check_update(const std::string& name, const std::vector<double>& gradient_and_states,
                  const std::vector<double>& hyperparameters, const std::vector<double>& expected) {
  CAPTURE(name);
  std::vector<Tensor> inputs;
  for (const double number : gradient_and_states) inputs.push_back(f64({1}, {number}));
  const std::vector<Tensor> by_arguments = evaluate(name, inputs, {.ints = {1}, .floats = hyperparameters});
  for (const double number : hyperparameters) inputs.push_back(f64({1, 1}, {number}));
  for (const std::vector<Tensor>& results : {by_arguments, evaluate(name, inputs, {.ints = {1}})}) {
    REQUIRE(results.size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) check_close(results[i], f64({1}, {expected[i]}), 1e-12);
  }
}

}  // namespace

TEST_CASE("the updaters without bias correction follow their formulas") {
  check_update("sgd_updater", {4}, {0.5}, {2});
  check_update("nesterovs_updater", {4, 2}, {3, 0.5}, {17.5, -11});
  check_update("ada_grad_updater", {4, 9}, {3, 1}, {2, 25});
  check_update("rms_prop_updater", {4, 28}, {3, 0.75, 1}, {2, 25});
  check_update("ada_delta_updater", {4, 16, 7}, {0.75, 9}, {3.2, 16, 5.25 + 3.2 * 3.2 / 4});
}

// In the second step, with these betas, the corrections are 1 - 0.5^2 and sqrt(1 - 0.6^2) = 0.8.
TEST_CASE("Adam and its relatives correct for the iteration") {
  const std::vector<double> settings{3, 0.5, 0.6, 1};
  check_update("adam_updater", {4, 31, 2}, settings, {3.2 * 3 / 6, 25, 3});
  check_update("ams_grad_updater", {4, 31, 2, 49}, settings, {3.2 * 3 / 8, 25, 3, 49});
  check_update("ada_max_updater", {4, 10, 2}, settings, {4.0 * 3 / 6, 6, 3});
  check_update("nadam_updater", {4, 31, 2}, settings, {4 * 3.5 / 6, 25, 3});
}

TEST_CASE("epsilon stands in for a rate that is 0 or infinite") {
  check_update("adam_updater", {4, 31, 2}, {0, 0.5, 0.6, 1}, {0.5, 25, 3});
  check_update("ada_max_updater", {4, 10, 2}, {3, 1, 0.6, 0.3}, {0.1, 6, 2});
}

TEST_CASE("a float16 update keeps an epsilon that float16 cannot hold") {
  const Tensor zero = tensor(DType::kFloat16, {1}, {0});
  check_equal(evaluate("ada_grad_updater", {zero, zero}, {.floats = {1, 1e-8}})[0], zero);
}

TEST_CASE("updaters refuse operands that do not fit") {
  const Tensor g = f32({2}, {1, 2});
  check_refused("adam_updater", {g, g, g}, {.floats = {1, 2}}, "expected 4 hyperparameters, found 2");
  check_refused("ada_grad_updater", {g, f32({1}, {1})}, {.floats = {1, 2}}, "a state must have shape [2]");
  check_refused("sgd_updater", {g, g}, {}, "must be one number");
}

TEST_CASE("apply_sgd returns the new parameters") {
  const Tensor x = f32({2}, {1, 2});
  const Tensor g = f32({2}, {4, -4});
  check_equal(op("apply_sgd", {x, g}, {.floats = {0.5}}), f32({2}, {-1, 4}));
  check_equal(op("ApplyGradientDescent", {x, g, f64({2}, {0.25, 9})}), f32({2}, {0, 3}));
}

}  // namespace flatrun::test
