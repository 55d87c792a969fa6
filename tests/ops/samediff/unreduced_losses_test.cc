#include <numbers>

#include "tests/support/gradients.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using std::numbers::ln2;

// The `_grad` ops give the gradients of the sum of the losses.
void check_gradients_of_sum(const std::string& name, const Tensors& inputs, const OpArguments& arguments = {}) {
  const auto forward = [&](const Tensors& operands) { return evaluate("reduce_sum", {op(name, operands, arguments)}); };
  const auto backward = [&](const Tensors& operands, const Tensors& upstream) {
    Tensors gradients = evaluate(name + "_grad", operands, arguments);
    for (Tensor& gradient : gradients) gradient = op("multiply", {gradient, upstream[0]});
    gradients.insert(gradients.begin(), operands.size() - gradients.size(), Tensor());  // for integer labels
    return gradients;
  };
  check_gradients(forward, backward, inputs);
}

}  // namespace

TEST_CASE("softmax_cross_entropy_loss_with_logits takes any axis, and survives a vanishing probability") {
  const char* name = "softmax_cross_entropy_loss_with_logits";
  const Tensors inputs{f32({2, 2}, {0, 0, 0, -1000}), f32({2, 2}, {1, 1, 0, 0})};
  check_close(op(name, inputs), f32({2}, {2 * ln2, 0}));
  check_close(op(name, inputs, {.ints = {0}}), f32({2}, {ln2, 0}));
  check_gradients_of_sum(name, {Random(1).f64({2, 3, 2}), Random(2).f64({2, 3, 2})}, {.ints = {1}});
  check_refused(name, {inputs[0], f32({2}, {0, 1})}, {}, "must have the shape of the logits");
}

TEST_CASE("the sparse cross-entropy takes class numbers, and checks them") {
  const std::string name = "sparse_softmax_cross_entropy_loss_with_logits";
  const Tensor logits = f32({2, 2}, {3, 3, 0, -1000});
  check_close(op(name, {i32({2}, {0, 1}), logits}), f32({2}, {ln2, 1000}));
  check_gradients_of_sum(name, {i64({2, 1}, {2, 0}), Random(3).f64({2, 1, 3})});
  check_refused(name, {i32({1}, {0}), logits}, {}, "without the classes");
  check_refused(name, {i32({2}, {0, 2}), logits}, {}, "out of range");
  check_refused(name + "_grad", {i32({2}, {0, -1}), logits}, {}, "out of range");
}

TEST_CASE("weighted_cross_entropy_with_logits weighs the positive labels") {
  const char* name = "weighted_cross_entropy_with_logits";
  const Tensor labels = f32({2, 2}, {1, 0, 0.5, 1});
  const Tensor logits = f32({2, 2}, {0, 0, 1000, -1000});
  check_close(op(name, {labels, logits, f32({}, {3})}), f32({2, 2}, {3 * ln2, ln2, 500, 3000}));
  check_close(op(name, {labels, logits, f32({2}, {2, 5})}), f32({2, 2}, {2 * ln2, ln2, 500, 5000}));
  check_refused(name, {labels, logits, f32({3}, {1, 2, 3})}, {}, "one for each class");
}

TEST_CASE("l2_loss does not overflow float16 on the way") {
  check_equal(op("l2_loss", {tensor(DType::kFloat16, {1}, {256})}), tensor(DType::kFloat16, {}, {32768}));
}

}  // namespace flatrun::test
