// Attention, whose operands have their features before their steps.
#include "ops/expr/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/samediff/formulas.h"
#include "ops/samediff/gradients.h"
#include "ops/samediff/operands.h"
#include "ops/samediff/sequences.h"

namespace flatrun::ops::samediff {
namespace {

// Of heads [batch, heads, steps, features].
struct DotProduct {
  DotProduct(const Call& op, const Values& heads, std::size_t mask_input)
      : queries(heads[0]), keys(heads[1]), values(heads[2]) {
    require(pick(queries.shape(), {0, 1, 3}) == pick(keys.shape(), {0, 1, 3}) &&
                pick(keys.shape(), {0, 1, 2}) == pick(values.shape(), {0, 1, 2}),
            "the queries {}, keys {} and values {} do not match", op.input(0).shape(), op.input(1).shape(),
            op.input(2).shape());
    if (op.int_arg(0) != 0) scale = 1 / std::sqrt(static_cast<double>(std::max<Int>(keys.extent(3), 1)));
    Value scores = attention_scores(queries, keys, scale);
    if (op.has_input(mask_input)) {
      const Value mask = shaped_input(op, mask_input, pick(keys.shape(), {0, 2}), "the mask");
      scores = add_to_scores(scores, unsqueeze((cast(mask, scores.dtype()) - 1) * 1e9, {1, 2}));
    }
    weights = softmax(scores, -1);
  }

  Value result() const { return mix_values(weights, values); }

  Values gradients(Value of_result) const {
    const Value of_weights = matmul(of_result, transposed(values));
    const Value of_scores = weights * (of_weights - sum(of_weights * weights, {-1})) * scale;
    return {matmul(of_scores, keys), matmul(transposed(of_scores), queries), matmul(transposed(weights), of_result)};
  }

  Value queries, keys, values, weights;
  double scale = 1;
};

// The input with its last two axes swapped, in the precision that the op computes in.
Value swapped_input(const Call& op, std::size_t index, const Shape& shape, std::string_view what) {
  return transposed(widened_float(shaped_input(op, index, shape, what)));
}

Value swapped_input(const Call& op, std::size_t index, Int rank, std::string_view what) {
  return swapped_input(op, index, float_input(op, index, rank, what).shape(), what);
}

constexpr std::array kRoles{"the queries", "the keys", "the values"};

// Operands of rank 3 have one head.
Value with_heads(Value x) { return x.rank() == 3 ? unsqueeze(x, {1}) : x; }

DotProduct of_given_heads(const Call& op, std::size_t mask_input) {
  const Int rank = op.input(0).rank() == 4 ? 4 : 3;
  Values heads;
  for (const char* role : kRoles) heads.push_back(with_heads(swapped_input(op, heads.size(), rank, role)));
  return {op, heads, mask_input};
}

Values dot_product_attention(const Call& op) {
  const DotProduct attention = of_given_heads(op, 3);
  Values results{attention.result()};
  if (op.int_arg(1) != 0) results.push_back(attention.weights);
  for (Value& result : results) result = transposed(op.input(0).rank() == 3 ? squeeze(result, {1}) : result);
  return cast_all(results, op.input(2).dtype());
}

Values dot_product_attention_bp(const Call& op) {
  const DotProduct attention = of_given_heads(op, 4);
  Shape result = op.input(2).shape();
  result.back() = op.input(0).extent(-1);
  Values gradients = attention.gradients(with_heads(swapped_input(op, 3, result, "the gradient")));
  for (Value& gradient : gradients) gradient = transposed(gradient);
  return like_inputs(op, gradients);
}

// Inputs: the queries, keys and values; weights [heads, depth, features] for each; the output's weights.
struct MultiHead {
  explicit MultiHead(const Call& op) : count(float_input(op, 3, 3, "the queries' weights").extent(0)) {
    for (std::size_t i = 0; i < kRoles.size(); ++i) {
      const Value x = tokens.emplace_back(swapped_input(op, i, 3, kRoles[i]));
      const Shape shape{count, op.input(3 + i).extent(1), x.extent(2)};
      const Value matrix =
          weights.emplace_back(as_matrix(widened_float(shaped_input(op, 3 + i, shape, "a projection")), 2));
      heads.push_back(split_heads(matmul(x, transposed(matrix)), count));
    }
    output = widened_float(shaped_input(op, 6, {weights[2].extent(0), op.input(6).extent(-1)}, "the output's weights"));
  }

  Int count;
  Values tokens, weights, heads;
  Value output;
};

Values multi_head_attention(const Call& op) {
  const MultiHead layer(op);
  const DotProduct attention(op, layer.heads, 7);
  Values results{transposed(matmul(join_heads(attention.result()), layer.output))};
  if (op.int_arg(1) != 0) results.push_back(transposed(attention.weights));
  return cast_all(results, op.input(2).dtype());
}

Values multi_head_attention_bp(const Call& op) {
  const MultiHead layer(op);
  const DotProduct attention(op, layer.heads, 8);
  const Shape result{op.input(0).extent(0), layer.output.extent(1), op.input(0).extent(2)};
  const Value gradient = swapped_input(op, 7, result, "the gradient");
  const Values of_heads = attention.gradients(split_heads(matmul(gradient, transposed(layer.output)), layer.count));
  Values gradients(7);
  for (std::size_t i = 0; i < of_heads.size(); ++i) {
    const Value projected = join_heads(of_heads[i]);
    gradients[i] = transposed(matmul(projected, layer.weights[i]));
    gradients[3 + i] = weight_gradient(projected, layer.tokens[i]);
  }
  gradients[6] = weight_gradient(join_heads(attention.result()), gradient);
  return like_inputs(op, gradients);
}

}  // namespace

void add_attention(Ops& ops) {
  ops.add("dot_product_attention", dot_product_attention);
  ops.add("dot_product_attention_bp", dot_product_attention_bp);
  ops.add("multi_head_dot_product_attention", multi_head_attention);
  ops.add("multi_head_dot_product_attention_bp", multi_head_attention_bp);
}

}  // namespace flatrun::ops::samediff
