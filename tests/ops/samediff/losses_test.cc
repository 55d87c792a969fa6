#include <cmath>
#include <numbers>

#include "tests/support/gradients.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using std::numbers::ln2;

// With weight 1 and no reduction.
Tensor losses(const std::string& name, const Tensor& predictions, const Tensor& labels, OpArguments arguments = {}) {
  arguments.ints.insert(arguments.ints.begin(), 0);
  return op(name, {predictions, f32({}, {1}), labels}, arguments);
}

// A `_grad` op has no upstream gradient, so the test applies it.
void check_loss_gradients(const std::string& name, const Tensors& inputs, const OpArguments& arguments) {
  CAPTURE(name, arguments.ints, inputs[0].shape(), inputs[1].shape());
  const auto backward = [&](const Tensors& operands, const Tensors& upstream) {
    Tensors gradients = evaluate(name + "_grad", operands, arguments);
    for (Tensor& gradient : gradients) gradient = op("multiply", {gradient, upstream[0]});
    return gradients;
  };
  check_gradients([&](const Tensors& operands) { return evaluate(name, operands, arguments); }, backward, inputs);
}

}  // namespace

TEST_CASE("elementwise losses follow their formulas") {
  const Tensor p = f64({2}, {0.5, -3});
  const Tensor labels = i32({2}, {1, 0});
  check_close(losses("absolute_difference_loss", p, labels), f64({2}, {0.5, 3}));
  check_close(losses("mean_sqerr_loss", p, labels), f64({2}, {0.25, 9}));
  check_close(losses("huber_loss", p, labels, {.floats = {2}}), f64({2}, {0.125, 4}));
  check_close(losses("hinge_loss", p, labels), f64({2}, {0.5, 0}));
  check_close(losses("log_loss", p, labels, {.floats = {4}}), f64({2}, {-std::log(4.5), -std::log(8)}));
  check_close(losses("log_poisson_loss", p, labels), f64({2}, {std::exp(0.5) - 0.5, std::exp(-3)}));
  check_close(losses("log_poisson_loss", p, labels, {.ints = {1}}),
              f64({2}, {std::exp(0.5) - 1.5 + std::log(2 * std::numbers::pi) / 2, std::exp(-3)}));
}

TEST_CASE("each reduction mode divides by its own count of the broadcast weights") {
  const Tensor p = f32({2, 2}, {1, 2, 3, 4});
  const Tensor zeros = f32({2, 2}, {0, 0, 0, 0});
  const auto reduced = [&](const Tensor& weights, std::int64_t mode) {
    return op("absolute_difference_loss", {p, weights, zeros}, {.ints = {mode}});
  };
  const Tensor weights = f32({1, 2}, {0, 3});
  check_close(reduced(weights, 0), f32({2, 2}, {0, 6, 0, 12}));
  check_close(reduced(weights, 1), f32({}, {18}));
  check_close(reduced(weights, 2), f32({}, {3}));
  check_close(reduced(weights, 3), f32({}, {9}));
  check_close(reduced(f32({1}, {2}), 3), f32({}, {5}));
  for (const std::int64_t mode : {2, 3}) check_equal(reduced(zeros, mode), f32({}, {0}));
}

TEST_CASE("the mean loss of nothing is 0") {
  check_equal(op("mean_sqerr_loss", {f32({0}, {}), f32({}, {1}), f32({0}, {})}, {.ints = {3}}), f32({}, {0}));
}

TEST_CASE("a float16 loss does not overflow on the way") {
  const auto half = [](const Shape& shape, const std::vector<double>& values) {
    return tensor(DType::kFloat16, shape, values);
  };
  check_equal(op("mean_sqerr_loss", {half({2}, {256, 0}), half({}, {1}), half({2}, {0, 0})}, {.ints = {3}}),
              half({}, {32768}));
}

TEST_CASE("cross-entropy losses smooth their labels and survive large logits") {
  const Tensor logits = f32({2}, {0, -1000});
  check_close(losses("sigm_cross_entropy_loss", logits, f32({2}, {1, 1}), {.floats = {0.2}}), f32({2}, {ln2, 900}));
  check_close(losses("softmax_cross_entropy_loss", logits, f32({2}, {0, 1}), {.floats = {0.2}}), f32({1, 1}, {900}));
}

TEST_CASE("softmax_cross_entropy_loss takes a weight for each row in any orientation") {
  const Tensor logits = f32({2, 2}, {0, 0, 5, 5});
  const Tensor labels = i32({2, 2}, {1, 0, 0, 1});
  for (const Shape& shape : {Shape{2}, Shape{2, 1}, Shape{1, 2}}) {
    check_close(op("softmax_cross_entropy_loss", {logits, f32(shape, {1, 3}), labels}, {.ints = {0}, .floats = {0}}),
                f32({2, 1}, {ln2, 3 * ln2}));
  }
}

TEST_CASE("above rank 2, softmax_cross_entropy_loss smooths by the extent of axis 1, as SameDiff does") {
  const Tensor zeros = f32({1, 1, 2}, {0, 0});
  check_close(losses("softmax_cross_entropy_loss", zeros, zeros, {.floats = {1}}), f32({1, 1}, {2 * ln2}));
}

TEST_CASE("cosine_distance_loss keeps its axis, and counts weights even where the loss is 0") {
  const Tensor p = f32({2, 2}, {1, 0, 0, 1});
  const Tensor labels = f32({2, 2}, {1, 0, 1, -1});
  check_close(losses("cosine_distance_loss", p, labels, {.ints = {-1}}), f32({2, 1}, {0, 2}));
  check_close(op("cosine_distance_loss", {p, f32({2, 1}, {1, 1}), labels}, {.ints = {3, 1}}), f32({}, {1}));
}

TEST_CASE("mean_pairwssqerr_loss is twice the mean over the pairs within each example") {
  const auto loss_of = [](const Tensor& differences) {
    return losses("mean_pairwssqerr_loss", op("add", {differences, differences}), differences);
  };
  check_close(loss_of(f64({2, 3}, {0, 1, 3, 5, 5, 5})), f64({2, 1}, {2 * (1 + 9 + 4) / 3.0, 0}));
  check_close(loss_of(f64({1, 2, 2}, {0, 0, 0, 3})), f64({1, 1, 1}, {2 * 27 / 6.0}));
  check_close(loss_of(f64({2, 1}, {1, 2})), f64({2, 1}, {0, 0}));
  check_close(loss_of(f64({2}, {1, 2})), f64({1, 1}, {0}));
}

TEST_CASE("losses name what is wrong with their arguments") {
  const Tensor x = f32({2}, {1, 2});
  const Tensor longer = f32({3}, {1, 2, 3});
  check_refused("hinge_loss", {x, x, x}, {.ints = {4}}, "the reduction mode must be 0 to 3");
  check_refused("hinge_loss", {x, longer, x}, {.ints = {1}}, "the weights [3] do not broadcast");
  check_refused("hinge_loss", {x, x, longer}, {.ints = {1}}, "the labels [3] must have the shape");
  check_refused("hinge_loss", {i32({2}, {1, 2}), x, x}, {.ints = {1}}, "the predictions");
  check_refused("huber_loss", {x, x, x}, {.ints = {1}}, "float argument 0 is missing");
  check_refused("cosine_distance_loss", {x, x, x}, {.ints = {1, 1}}, "axis");
}

TEST_CASE("the gradients of each loss match central differences, in each mode") {
  Random random(1);
  const Tensors inputs{random.f64({2, 3}, 0.1, 0.9), random.f64({2, 1}, 0.5, 2), random.f64({2, 3}, 0.1, 2)};
  for (const char* name :
       {"absolute_difference_loss", "mean_sqerr_loss", "huber_loss", "mean_pairwssqerr_loss", "hinge_loss", "log_loss",
        "log_poisson_loss", "cosine_distance_loss", "sigm_cross_entropy_loss", "softmax_cross_entropy_loss"}) {
    for (const std::int64_t mode : {1, 2, 3}) check_loss_gradients(name, inputs, {.ints = {mode, 1}, .floats = {0.3}});
  }
  check_loss_gradients("log_poisson_loss", inputs, {.ints = {1}});
}

TEST_CASE("loss gradients are right at weights of 0, at exact predictions and at counts of 0") {
  const Tensors inputs{f64({3}, {0.5, 0.25, 0}), f64({3}, {2, 0, 1}), f64({3}, {0.5, 1, 0})};
  for (const char* name : {"absolute_difference_loss", "mean_sqerr_loss", "huber_loss", "sigm_cross_entropy_loss"}) {
    for (const std::int64_t mode : {1, 2}) check_loss_gradients(name, inputs, {.ints = {mode}, .floats = {0.3}});
  }
  const Tensors gradients =
      evaluate("log_poisson_loss_grad", {f64({}, {2}), f64({}, {1}), f64({}, {0})}, {.ints = {1, 1}});
  for (std::size_t i = 0; const double expected : {std::exp(2), std::exp(2), -2.0}) {
    check_close(gradients.at(i++), f64({}, {expected}));
  }
}

TEST_CASE("loss gradients undo each way of broadcasting the weights") {
  Random random(2);
  const auto check = [&](const char* name, const Shape& shape, const Shape& weights) {
    check_loss_gradients(name, {random.f64(shape), random.f64(weights, 0.5, 2), random.f64(shape)},
                         {.ints = {2}, .floats = {0.3}});
  };
  check("mean_sqerr_loss", {2, 3}, {1, 1});
  check("mean_sqerr_loss", {2, 3}, {3});
  check("mean_pairwssqerr_loss", {2, 2, 2}, {2});
  check("softmax_cross_entropy_loss", {3}, {});
  check("softmax_cross_entropy_loss", {3, 3}, {3});
  check("softmax_cross_entropy_loss", {2, 2, 3}, {1, 2});
}

TEST_CASE("a loss without a reduction has the gradients of the sum, and one without weights has none") {
  const Tensor p = f32({2}, {1, 3});
  const Tensor zeros = f32({2}, {0, 0});
  const Tensors gradients = evaluate("mean_sqerr_loss_grad", {p, f32({}, {2}), zeros}, {.ints = {0}});
  check_equal(gradients[0], f32({2}, {4, 12}));
  check_equal(gradients[1], f32({}, {10}));
  check_equal(gradients[2], f32({2}, {-4, -12}));
  for (const std::int64_t mode : {2, 3}) {
    for (const Tensor& gradient : evaluate("mean_sqerr_loss_grad", {p, zeros, zeros}, {.ints = {mode}})) {
      check_equal(gradient, zeros);
    }
  }
}

}  // namespace flatrun::test
