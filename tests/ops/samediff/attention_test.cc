#include <cmath>

#include "ops/registry.h"
#include "tests/support/gradients.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

const std::string single = "dot_product_attention";
const std::string multiple = "multi_head_dot_product_attention";

// For two samples, of three queries and four keys. The last input is a mask.
Tensors inputs_of(const std::vector<Shape>& shapes, DType dtype = DType::kFloat64) {
  Random random(1);
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(random.tensor(dtype, shape));
  inputs.push_back(f32({2, 4}, {1, 1, 0, 1, 0, 1, 1, 1}));
  return inputs;
}

const std::vector<Shape> one_head{{2, 5, 3}, {2, 5, 4}, {2, 2, 4}};
const std::vector<Shape> given_heads{{2, 2, 5, 3}, {2, 2, 5, 4}, {2, 2, 2, 4}};
const std::vector<Shape> projected_heads{{2, 2, 3}, {2, 3, 4}, {2, 4, 4}, {2, 5, 2}, {2, 5, 3}, {2, 3, 4}, {6, 2}};

// The gradient goes before the mask.
void check_attention_gradients(const std::string& name, const Tensors& inputs, int scales) {
  check_gradients([&](const Tensors& x) { return evaluate(name, x, {{scales, 0}}); },
                  [&](Tensors x, const Tensors& gradients) {
                    x.insert(x.end() - 1, gradients[0]);
                    return evaluate(name + "_bp", x, {{scales}});
                  },
                  inputs);
}

}  // namespace

TEST_CASE("dot_product_attention scales, masks and returns its weights") {
  // The scores are 0, 2 ln 3 and 8, and the scale is 1/2.
  const Tensor keys = f32({1, 4, 3}, {0, 2 * std::log(3), 8, 1, 1, 1, 0, 0, 0, 0, 0, 0});
  const Tensors in{f32({1, 4, 1}, {1, 0, 0, 0}), keys, f32({1, 2, 3}, {20, 40, 1000, 0, 20, 0}),
                   f32({1, 3}, {1, 1, 0})};
  const Tensors found = evaluate(single, in, {{1, 1}});
  check_close(found.at(0), f32({1, 2, 1}, {35, 15}));
  check_close(found.at(1), f32({1, 3, 1}, {0.25, 0.75, 0}));
  check_close(op(single, in, {{0, 0}}), f32({1, 2, 1}, {38, 18}));
  check_refused(single, {in[0], in[2], in[2]}, {{0, 0}}, "do not match");
  check_refused(single, {in[0], keys, in[2], f32({1, 2}, {1, 1})}, {{0, 0}}, "the mask must have shape");
}

TEST_CASE("multi_head_dot_product_attention projects before and after attending") {
  const Tensors in = inputs_of(projected_heads);
  Tensors heads;
  for (int i = 0; i < 3; ++i) heads.push_back(op("matmul", {in[3 + i], op("expand_dims", {in[i]}, {{1}})}));
  heads.push_back(in.back());
  const Tensors expected = evaluate(single, heads, {{1, 1}});
  const Tensors found = evaluate(multiple, in, {{1, 1}});
  check_close(found.at(0), op("matmul", {op("transpose", {in[6]}), expected[0].reshaped({2, 6, 3})}), 1e-12);
  check_close(found.at(1), expected[1], 1e-12);
  check_refused(multiple, {in[0], in[1], in[2], in[3], in[3], in[5], in[6]}, {{1, 0}}, "a projection must have shape");
}

TEST_CASE("the gradients of attention are exact") {
  for (const int scales : {0, 1}) {
    check_attention_gradients(single, inputs_of(one_head), scales);
    check_attention_gradients(single, inputs_of(given_heads), scales);
    check_attention_gradients(multiple, inputs_of(projected_heads), scales);
  }
}

TEST_CASE("SameDiff's attention runs as the fused kernel") {
  for (const auto& [name, shapes] : {std::pair{single, one_head}, {single, given_heads}, {multiple, projected_heads}}) {
    graph::Node node;
    node.op = name;
    node.ints = {1, 0};
    const Formula formula = [&](const ops::Values& x) { return ops::find_op(node)->lower(node, x[0].program(), x); };
    const Outcome outcome = check_against_plain(formula, inputs_of(shapes, DType::kFloat32), 3);
    CAPTURE(name, outcome.kernels);
    CHECK((outcome.ran_simd("attention") && outcome.count("softmax") == 0));
  }
}

}  // namespace flatrun::test
